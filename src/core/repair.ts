import { type Call, type Item, type Result, type Turn, textMessage, textPart } from './conversation.ts';

const NO_RESULT = [textPart('This call was interrupted and has no result.')];
const OPENING = textMessage('user', 'Begin.');
export const NUDGE = textMessage('user', 'Continue.');

const newTurn = (role: Turn['role'], ...items: Turn['items']): Turn => ({ role, items, results: [] });

/**
 * Groups a history into turns that every provider accepts: a model's text, reasoning and calls stand together,
 * every call has a unique id, and its result follows directly. A longer history yields the same earlier turns.
 */
export function groupTurns(items: readonly Item[]): Turn[] {
  const turns: Turn[] = [];
  const ids = new Map<string, number>();
  const unanswered = new Map<string, { turn: Turn; position: number }[]>();
  let open: Turn | undefined;

  function place(role: Turn['role'], item: Turn['items'][number]): Turn {
    if (open?.role !== role) {
      open = newTurn(role);
      turns.push(open);
    }
    open.items.push(item);
    return open;
  }

  function addCall(call: Call): void {
    // Some models number their calls from zero on every turn.
    let id = call.id;
    while (ids.has(id)) {
      const uses = (ids.get(call.id) ?? 0) + 1;
      ids.set(call.id, uses);
      id = `${call.id}_${uses}`;
    }
    ids.set(id, 1);
    const turn = place('assistant', id === call.id ? call : { ...call, id });
    const slot = { turn, position: turn.results.push({ type: 'result', callId: id, parts: NO_RESULT }) - 1 };
    const waiting = unanswered.get(call.id);
    if (waiting?.[0]?.turn === turn) waiting.push(slot);
    else unanswered.set(call.id, [slot]);
  }

  function addResult(result: Result): void {
    const slot = unanswered.get(result.callId)?.shift();
    if (!slot) {
      place('user', {
        type: 'message',
        role: 'user',
        parts: [textPart('Output of an earlier call:'), ...result.parts],
      });
      return;
    }
    const { callId } = slot.turn.results[slot.position] as Result;
    slot.turn.results[slot.position] = callId === result.callId ? result : { ...result, callId };
    if (open?.role === 'assistant') open = undefined;
  }

  for (const item of items) {
    if (item.type === 'call') addCall(item);
    else if (item.type === 'result') addResult(item);
    else if (item.type === 'reasoning' || item.role === 'assistant') place('assistant', item);
    else place(item.role === 'developer' && (turns.length === 0 || open?.role === 'system') ? 'system' : 'user', item);
  }
  return turns;
}

/** An interrupted reply can leave reasoning that leads to nothing, which providers refuse. */
const isLoneReasoning = (turn: Turn): boolean => turn.items.every((item) => item.type === 'reasoning');

/**
 * Makes the user speak first and last, as the translated protocols require.
 * A `paused` reply is the exception: it goes back last and whole, for the model to carry on.
 */
export function frameTurns(grouped: readonly Turn[], paused: boolean): Turn[] {
  const turns: Turn[] = [];
  for (const turn of grouped) {
    const previous = turns.at(-1);
    if (isLoneReasoning(turn) && !(paused && turn === grouped.at(-1))) continue;
    if (turn.role === 'assistant' && (!previous || previous.role === 'system')) turns.push(newTurn('user', OPENING));
    if (turn.role === 'user' && previous?.role === 'user') for (const item of turn.items) previous.items.push(item);
    else turns.push(turn.role === 'user' ? { ...turn, items: turn.items.slice() } : turn);
  }
  const last = turns.at(-1);
  if (!paused && last?.role !== 'user' && !last?.results.length) turns.push(newTurn('user', NUDGE));
  return turns;
}
