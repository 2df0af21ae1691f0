// A thread as text, which can be cut anywhere and shown to any model.
import { type Item, type Message, type Part, textMessage } from '../../core/conversation/index.ts';

/** Fewer than prose has, since code and other scripts take more tokens. */
const BYTES_PER_TOKEN = 3.5;
/** An image, or its description. */
const IMAGE_TOKENS = 1600;
/** What only its provider can read has no size that we could tell. */
const SEALED_TOKENS = 4000;
/** Within what every provider takes in one request. */
const MAX_IMAGE_BYTES = 16_000_000;
const CONTINUED = '[continued]';
/** What Codex adds in the user's name. */
const INJECTED = /^\s*(<[a-z_]+[ >]|# AGENTS\.md)/;
const SPEAKERS = { developer: 'instructions', user: 'user', assistant: 'agent' };

/** Text, an image, or an item that OpenAI encrypted. */
export type Entry = string | Item;

export const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

/** What the user wrote in an item. */
export const promptIn = (item?: Item): string =>
  item?.type === 'message' && item.role === 'user'
    ? item.parts.flatMap((part) => (part.type === 'text' && !INJECTED.test(part.text) ? part.text : [])).join('\n')
    : '';

export function transcriptOf(item: Item): Entry[] {
  switch (item.type) {
    case 'message':
      return labelled(SPEAKERS[item.role], item.parts);
    case 'call':
      return [`[agent calls ${item.name}, id ${item.id}]\n${item.input}`];
    case 'result':
      return labelled(`result of ${item.callId}`, item.parts);
    case 'native':
      if (item.sealed) return [item];
      if (item.standIn) return transcriptOf(item.standIn);
      // A developer's item declares tools or settings, which Codex sends again.
      return item.role === 'developer' ? [] : [JSON.stringify(item.raw)];
    case 'reasoning':
      return [];
  }
}

function labelled(label: string, parts: readonly Part[]): Entry[] {
  const entries = parts.map((part): Entry => (part.type === 'text' ? part.text : imageMessage(part)));
  const [first] = entries;
  return typeof first === 'string' ? entries.with(0, `[${label}]\n${first}`) : [`[${label}]`, ...entries];
}

const imageMessage = (image: Part): Message => ({ type: 'message', role: 'user', parts: [image] });

const imageBytes = (entry: Entry): number =>
  typeof entry !== 'string' && entry.type === 'message' && entry.parts[0]?.type === 'image'
    ? entry.parts[0].url.length
    : 0;

const costOf = (entry: Entry): number =>
  typeof entry === 'string' ? tokensIn(entry) + 1 : entry.type === 'native' ? SEALED_TOKENS : IMAGE_TOKENS;

/** The longest start of `text` within `tokens`. It ends at a line or a word where that costs little. */
export function headOf(text: string, tokens: number): string {
  const room = new Uint8Array(Math.floor(tokens * BYTES_PER_TOKEN));
  const { read } = new TextEncoder().encodeInto(text.slice(0, room.length + 1), room);
  if (read >= text.length) return text;
  const head = text.slice(0, read);
  const end = [head.lastIndexOf('\n'), head.lastIndexOf(' ')].find((at) => at > read * 0.9);
  return end === undefined ? head : head.slice(0, end + 1);
}

export interface Split {
  part: Entry[];
  tokens: number;
  rest: Entry[];
}

/** Takes as many entries as fit, and always something. A text is cut when it would leave much of the room unused. */
export function takePart(entries: readonly Entry[], room: { tokens: number; images: number }): Split {
  let [tokens, images, bytes, count] = [0, 0, 0, 0];
  for (const entry of entries) {
    // A long paste is not measured again for each of its parts.
    const cost = costOf(typeof entry === 'string' ? entry.slice(0, room.tokens * BYTES_PER_TOKEN) : entry);
    bytes += imageBytes(entry);
    if (imageBytes(entry) > 0) images++;
    const fits = tokens + cost <= room.tokens && images <= room.images && bytes <= MAX_IMAGE_BYTES;
    if (!fits && (count > 0 || typeof entry === 'string')) break;
    tokens += cost;
    count++;
    if (!fits) break;
  }
  const [part, rest] = [entries.slice(0, count), entries.slice(count)];
  const [next] = rest;
  const free = room.tokens - tokens;
  if (typeof next !== 'string' || free < room.tokens / 4) return { part, tokens, rest };
  const head = headOf(next, free - 1);
  const tail = next.slice(head.length);
  return {
    part: [...part, head],
    tokens: room.tokens,
    rest: tail ? rest.toSpliced(0, 1, CONTINUED, tail) : rest.slice(1),
  };
}

/** Runs of text become one message each. */
export function itemsOf(entries: readonly Entry[]): Item[] {
  const runs: (string[] | Item)[] = [];
  for (const entry of entries) {
    const last = runs.at(-1);
    if (typeof entry === 'string' && Array.isArray(last)) last.push(entry);
    else runs.push(typeof entry === 'string' ? [entry] : entry);
  }
  return runs.map((run) => (Array.isArray(run) ? textMessage('user', run.join('\n\n')) : run));
}
