import { Registry } from '../../src/providers/routing/registry.ts';
import { parseSettings } from '../../src/providers/settings/index.ts';

/** Settings are named without the `switchboard.` prefix. */
export const settingsOf = (values) => parseSettings((name) => values[name]);
export const registryOf = (values, known = {}) => new Registry(settingsOf(values), known);
