import { type Item, textMessage } from '../../core/conversation.ts';
import { GatewayError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { type Envelope, sealEnvelope } from '../../responses/envelope.ts';
import type { Scope } from '../../upstream/http-model.ts';
import type { Outcome, Run } from '../continuation.ts';
import { type Answer, askModel } from '../helper/ask.ts';

const ASK_FOR_SUMMARY = textMessage(
  'user',
  `This conversation is about to be replaced by your summary of it. Call no tool. Write what a colleague needs in order to carry on: the user's goal and constraints, what is done and in which files, what was tried and failed, exact names, commands and errors that still matter, and the next steps.`,
);
const MOST_TRIMS = 4;
const TRIM_NOTICE = 'The thread was too long to summarise whole, so its oldest tool calls and replies were left out.';

/**
 * Summarises a thread. Codex sees nothing until the summary is known to be whole, because it would replace the
 * history with whatever came. In the `item` form it is plain text in our envelope, so any model can continue from it.
 * Codex then keeps the user's images, so their descriptions go with it.
 */
export async function compact(
  scope: Scope,
  run: Run,
  form: 'message' | 'item',
  images: Envelope['images'],
): Promise<Outcome> {
  const items = form === 'item' ? [...run.request.items, ASK_FOR_SUMMARY] : run.request.items;
  const summary = await summarise(scope, run, items, MOST_TRIMS);
  if (form === 'message') run.bridge.append('text', summary.text);
  else
    run.bridge.addItem({
      type: 'compaction',
      id: newId('cmp'),
      encrypted_content: sealEnvelope({ summary: summary.text, images }),
    });
  return summary;
}

async function summarise(scope: Scope, run: Run, items: readonly Item[], trimsLeft: number): Promise<Answer> {
  const request = { ...run.request, items, toolChoice: 'none' as const, output: undefined, oneOff: true };
  try {
    return await askModel(scope, { ...run, request, search: undefined }, ({ text, truncated }) => {
      if (text && !truncated) return;
      const cause = `${run.target.provider.name}'s summary of the thread was ${text ? 'cut off' : 'empty'}, so the history was kept.`;
      throw new GatewayError('rejected', `${cause} Compact again, or switch model.`);
    });
  } catch (error) {
    // Codex would drop one item per request from the very start, the prompt and the user's task first.
    const shorter =
      error instanceof GatewayError && error.kind === 'context' && trimsLeft > 0 && withoutOlderHalf(items);
    if (!shorter) throw error;
    return summarise(scope, { ...run, notices: [TRIM_NOTICE] }, shorter, trimsLeft - 1);
  }
}

/** Keeps all that the user and Codex said, and the newer half of the model's work. */
function withoutOlderHalf(items: readonly Item[]): Item[] | undefined {
  const work = items.filter((item) => !('role' in item) || item.role === 'assistant');
  let cut = Math.ceil(work.length / 2);
  while (work[cut]?.type === 'result') cut++;
  const dropped = new Set(work.slice(0, cut));
  return dropped.size > 0 ? items.filter((item) => !dropped.has(item)) : undefined;
}
