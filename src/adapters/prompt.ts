import { type Message, type ModelRequest, type Part, type Turn, textPart } from '../core/conversation/index.ts';
import { asObject, type JsonObject } from '../core/json.ts';
import type { AdapterRequest } from './base.ts';
import { contentPartsToText } from './image.ts';

const NEUTRAL_IDENTITY = 'You are a coding agent working in Codex.';
const GPT = String.raw`GPT-\d[\w.-]*?`;
const IDENTITIES = [
  String.raw`You are Codex, (?:[\w ]{1,40} )?based on ${GPT}\.(?=\s|$)`,
  String.raw`You are ${GPT} running in the Codex CLI[^.\n]*\.`,
  String.raw`You are a coding agent running in the Codex CLI[^.\n]*\.`,
];
/** Codex's prompt opens a developer message, or follows the preamble of a model switch. */
const IDENTITY = new RegExp(
  String.raw`^(\s*(?:<model_switch>[\s\S]{0,400}?)?)(?:${IDENTITIES.join('|')})(?: Codex CLI is an open source project led by OpenAI\.)?`,
);

const withNeutralIdentity = (text: string): string => text.replace(IDENTITY, `$1${NEUTRAL_IDENTITY}`);

/** Stands between a tool's result and the user, for templates that allow nothing else after a result. */
export const ACKNOWLEDGEMENT = { role: 'assistant', content: 'Noted.' } as const;

/** Opens the user message that shows a tool's images, where a result takes only text. */
export const IMAGES_CAPTION = 'The images from those results:';

export const isBlank = (part: Part): boolean => part.type === 'text' && !/\S/.test(part.text);

/** What an item says to a model that does not speak Responses. */
export function partsOf(item: Turn['items'][number]): Part[] {
  const message: Message | undefined =
    item.type === 'message' ? item : item.type === 'native' ? item.standIn : undefined;
  const parts = message?.parts.filter((part) => !isBlank(part)) ?? [];
  if (message?.role !== 'developer') return parts;
  return parts.map((part) => (part.type === 'text' ? textPart(withNeutralIdentity(part.text)) : part));
}

/** Later developer messages stay in place as user text: moving them up would break caches and signatures. */
export function userParts(turn: Turn): Part[] {
  const parts = turn.items.flatMap(partsOf);
  return parts.length > 0 ? parts : [textPart('(empty message)')];
}

export function systemText({ instructions, turns }: AdapterRequest, addition?: string): string {
  const opening = turns[0]?.role === 'system' ? contentPartsToText(turns[0].items.flatMap(partsOf), '\n\n') : '';
  return [withNeutralIdentity(instructions ?? ''), opening, addition].filter(Boolean).join('\n\n');
}

/** Asks for structured output in words, where the provider cannot enforce it. */
export function outputInstruction(output: NonNullable<ModelRequest['output']>): string {
  const shape = output === 'json' ? '' : ` It must match this JSON Schema:\n${JSON.stringify(output.schema)}`;
  return `Give your final answer as one JSON object, with no other text and no code fence.${shape}`;
}

/** The item's state if this model issued it. No other model's state leaves the gateway. */
export const ownState = (item: Turn['items'][number], issuer: string): JsonObject | undefined =>
  item.type === 'reasoning' && item.issuer === issuer ? asObject(item.state) : undefined;
