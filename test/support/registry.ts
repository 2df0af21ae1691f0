import { Registry } from '../../src/providers/registry.ts';
import { parseSettings } from '../../src/providers/settings.ts';

/** Settings are named without the `switchboard.` prefix. */
export const settingsOf = (values) => parseSettings((name) => values[name]);
export const registryOf = (values, known = {}) => new Registry(settingsOf(values), known);
