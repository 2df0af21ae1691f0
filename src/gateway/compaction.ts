import { textMessage } from '../core/conversation.ts';
import { GatewayError } from '../core/errors.ts';
import { newId } from '../core/ids.ts';
import { sealEnvelope } from '../responses/envelope.ts';
import type { Scope } from './exchange.ts';
import { askModel, type Outcome, type Run } from './run.ts';

const ASK_FOR_SUMMARY = textMessage(
  'user',
  `This conversation is about to be replaced by your summary of it. Call no tool. Write what a colleague needs in order to carry on: the user's goal and constraints, what is done and in which files, what was tried and failed, exact names, commands and errors that still matter, and the next steps.`,
);

/**
 * Summarises a thread. Codex sees nothing until the summary is known to be whole, because it would replace the
 * history with whatever came. In the `item` form it is plain text in our envelope, so any model can continue from it.
 */
export async function compact(scope: Scope, run: Run, form: 'message' | 'item'): Promise<Outcome> {
  const { bridge, target } = run;
  const items = form === 'item' ? [...run.request.items, ASK_FOR_SUMMARY] : run.request.items;
  const request = { ...run.request, items, toolChoice: 'none' as const, output: undefined };
  const summary = await askModel(scope, { ...run, request, search: undefined }, ({ text, truncated }) => {
    if (text && !truncated) return;
    const cause = `${target.provider.name}'s summary of the thread was ${text ? 'cut off' : 'empty'}, so the history was kept.`;
    throw new GatewayError('rejected', `${cause} Compact again, or switch model.`);
  });
  if (form === 'message') bridge.append('text', summary.text);
  else
    bridge.addItem({
      type: 'compaction',
      id: newId('cmp'),
      encrypted_content: sealEnvelope({ summary: summary.text }),
    });
  return summary;
}
