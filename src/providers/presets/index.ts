import type { AdapterName } from '../../core/provider/wire.ts';
import { CLOUDS } from './clouds.ts';
import { GATEWAYS } from './gateways.ts';
import type { Preset } from './preset.ts';
import { SELF_HOSTED_SERVERS } from './self-hosted.ts';
import { VENDORS } from './vendors.ts';

export type { Preset };

function custom(adapter: AdapterName, protocol: string): Preset {
  return { id: `custom-${adapter}`, name: `Custom (${protocol})`, adapter, auth: 'key', custom: true };
}

export const PRESETS: readonly Preset[] = [
  ...VENDORS,
  ...CLOUDS,
  ...GATEWAYS,
  ...SELF_HOSTED_SERVERS,
  custom('openai-chat', 'Chat Completions'),
  custom('openai-responses', 'Responses'),
  custom('anthropic', 'Anthropic Messages'),
  custom('google', 'Gemini API'),
];

const BY_ID = new Map<string | undefined, Preset>(PRESETS.map((preset) => [preset.id, preset]));

export const findPreset = (id: string | undefined): Preset | undefined => BY_ID.get(id);
