import { type Call, type Item, NUDGE, type Part, type Result, type Turn, textMessage, textPart } from './index.ts';

const NO_RESULT = [textPart('This call was interrupted and has no result.')];
const OPENING = textMessage('user', 'Begin.');

const isImage = (part: Part): boolean => part.type === 'image';
const newTurn = (role: Turn['role'], ...items: Turn['items']): Turn => ({ role, items, results: [] });

/**
 * Groups a history into turns that every provider accepts: a model's text, reasoning and calls stand together,
 * every call has a unique id, and its result follows directly. A longer history yields the same earlier turns.
 */
export class Grouping {
  /** These spare a long thread of plain text the search for what it does not hold. */
  hasImages = false;
  hasSealed = false;
  private items: readonly Item[] = [];
  /** Those of the last `group`, which others may still hold. */
  private handedOut: readonly Turn[] = [];
  private turns: Turn[] = [];
  /** The role of the last turn, while more may join it. */
  private openRole?: Turn['role'];
  private readonly ids = new Map<string, number>();
  private readonly unanswered = new Map<string, { turn: number; position: number }[]>();

  /** Whether `items` begins with all that has been grouped so far. */
  continuesWith(items: readonly Item[]): boolean {
    return this.items.every((item, index) => item === items[index]);
  }

  /** Only what is new in `items` is read, and a turn that it leaves alone is the same object as before. */
  group(items: readonly Item[]): readonly Turn[] {
    this.turns = this.handedOut.slice();
    for (const item of items.slice(this.items.length)) {
      if (item.type === 'message' || item.type === 'result') this.hasImages ||= item.parts.some(isImage);
      else if (item.type === 'native') this.hasSealed ||= item.sealed !== undefined;

      if (item.type === 'call') this.addCall(item);
      else if (item.type === 'result') this.addResult(item);
      else if (item.type === 'reasoning' || item.role === 'assistant') this.place('assistant', item);
      else {
        const isOpening = this.turns.length === 0 || this.openRole === 'system';
        this.place(item.role === 'developer' && isOpening ? 'system' : 'user', item);
      }
    }
    this.items = items;
    this.handedOut = this.turns;
    return this.turns;
  }

  private editable(index: number): Turn {
    const turn = this.turns[index] as Turn;
    if (turn !== this.handedOut[index]) return turn;
    const copy = { role: turn.role, items: turn.items.slice(), results: turn.results.slice() };
    this.turns[index] = copy;
    return copy;
  }

  private place(role: Turn['role'], item: Turn['items'][number]): Turn {
    if (this.openRole !== role) this.turns.push(newTurn(role));
    this.openRole = role;
    const turn = this.editable(this.turns.length - 1);
    turn.items.push(item);
    return turn;
  }

  private addCall(call: Call): void {
    // Some models number their calls from zero on every turn.
    let id = call.id;
    while (this.ids.has(id)) {
      const uses = (this.ids.get(call.id) ?? 0) + 1;
      this.ids.set(call.id, uses);
      id = `${call.id}_${uses}`;
    }
    this.ids.set(id, 1);
    const { results } = this.place('assistant', id === call.id ? call : { ...call, id });
    const slot = { turn: this.turns.length - 1, position: results.length };
    results.push({ type: 'result', callId: id, parts: NO_RESULT });
    const waiting = this.unanswered.get(call.id);
    if (waiting?.[0]?.turn === slot.turn) waiting.push(slot);
    else this.unanswered.set(call.id, [slot]);
  }

  private addResult(result: Result): void {
    const slot = this.unanswered.get(result.callId)?.shift();
    if (!slot) {
      const parts = [textPart('Output of an earlier call:'), ...result.parts];
      this.place('user', { type: 'message', role: 'user', parts });
      return;
    }
    const { results } = this.editable(slot.turn);
    const { callId } = results[slot.position] as Result;
    results[slot.position] = callId === result.callId ? result : { ...result, callId };
    if (this.openRole === 'assistant') this.openRole = undefined;
  }
}

/** An interrupted reply can leave reasoning that leads to nothing, which providers refuse. */
const isLoneReasoning = (turn: Turn): boolean =>
  turn.results.length === 0 && turn.items.every((item) => item.type === 'reasoning');

/**
 * Makes the user speak first and last, as the translated protocols require.
 * A `paused` reply is the exception: it goes back last and whole, for the model to carry on.
 */
export function frameTurns(grouped: readonly Turn[], paused: boolean): Turn[] {
  const turns: Turn[] = [];
  let merged: Turn | undefined;
  const resumed = paused ? grouped.at(-1) : undefined;
  for (const turn of grouped.filter((turn) => turn === resumed || !isLoneReasoning(turn))) {
    const previous = turns[turns.length - 1];
    if (turn.role === 'assistant' && (!previous || previous.role === 'system')) turns.push(newTurn('user', OPENING));
    if (turn.role === 'user' && previous?.role === 'user') {
      if (previous !== merged) merged = { ...previous, items: previous.items.slice() };
      for (const item of turn.items) merged.items.push(item);
      turns[turns.length - 1] = merged;
    } else turns.push(turn);
  }
  const last = turns.at(-1);
  if (!paused && last?.role !== 'user' && !last?.results.length) turns.push(newTurn('user', NUDGE));
  return turns;
}
