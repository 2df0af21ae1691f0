import type { UpstreamRequest } from '../adapters/base.ts';
import { attached, cached } from '../core/cached.ts';
import type { CallContext } from '../core/call.ts';
import { canRead, imagesIn, type ModelRequest, type Native, type Turn } from '../core/conversation/index.ts';
import { LOSSES } from '../core/conversation/losses.ts';
import { frameTurns, Grouping } from '../core/conversation/repair.ts';
import { namesOf } from '../core/conversation/tool-names.ts';
import { GatewayError } from '../core/errors.ts';
import { isOpenAi, type Target } from '../core/provider/index.ts';
import type { Rope } from '../memo/rope.ts';
import { type EncodeMemo, encodeRequest } from './encode.ts';
import { fitImages } from './images/fit.ts';
import { adapterOf } from './request.ts';

/** A request in its provider's protocol. */
export interface Translation {
  built: UpstreamRequest;
  body: Rope;
  encoded: EncodeMemo;
}

/** What a thread's next request can take over from its last. */
const carriedOver = attached((): { grouping?: Grouping; encoded?: EncodeMemo } => ({}));
const settingsOf = cached(({ provider, model }: Target) => JSON.stringify([provider.auth, provider.quirks, model]));

/** Repairs the history and encodes it for the target, skipping what the thread's memo already holds. */
export async function translate(request: ModelRequest, context: CallContext, issuer: string): Promise<Translation> {
  const { target, thread } = context;
  const { resumes } = request;
  const adapter = adapterOf(target.provider);
  const memo = thread.memo ? carriedOver(thread.memo) : {};
  const names = namesOf(request.tools);

  if (!memo.grouping?.continuesWith(request.items)) memo.grouping = new Grouping();
  const { grouping } = memo;
  let grouped = grouping.group(request.items);
  if (grouping.hasImages) grouped = (await regroupedToFit(request, context)) ?? grouped;
  if (grouping.hasSealed) checkSealed(grouped, context);
  const turns = adapter.passthrough ? grouped : frameTurns(grouped, resumes !== undefined && !resumes.resumeToken);
  const built = adapter.buildRequest({
    ...request,
    provider: target.provider,
    model: target.model,
    turns,
    names,
    issuer,
  });
  const key = `${issuer} ${built.variant} ${names.collisions} ${settingsOf(target)}`;
  const { body, memo: encoded } = await encodeRequest(built, key, memo.encoded);
  memo.encoded = encoded;
  return { built, body, encoded };
}

/** The turns with their images fitted to the provider's limits, or nothing when they all fit as they are. */
async function regroupedToFit(request: ModelRequest, { target: { provider }, notify = () => {} }: CallContext) {
  const limits = adapterOf(provider).imageLimits;
  const count = Math.min(provider.quirks.maxImages ?? Number.POSITIVE_INFINITY, limits.count);
  const items = await fitImages(request.items, { ...limits, count }, notify);
  if (request.exact && imagesIn(items).length < imagesIn(request.items).length)
    throw new GatewayError('rejected', `${provider.name} cannot take this image.`);
  return items === request.items ? undefined : new Grouping().group(items);
}

/** What OpenAI encrypted, only OpenAI can read. */
function checkSealed(turns: readonly Turn[], { target, notify }: CallContext): void {
  for (const turn of turns) {
    for (const item of turn.items) {
      const notice = item.type === 'native' && item.sealed && noticeOf(item, target, turn === turns.at(-1));
      if (notice) notify?.(notice);
    }
  }
}

function noticeOf(item: Native, target: Target, isLatest: boolean): string | undefined {
  if (canRead(target.provider, item))
    return item.sealed === 'summary' && !isOpenAi(target) ? LOSSES.summaryMaybeUnread : undefined;
  // A sub-agent without its task would guess at one.
  if (item.sealed === 'task' && isLatest) {
    const cause = `This agent's task was encrypted by OpenAI, and ${target.provider.name} cannot read it.`;
    throw new GatewayError('rejected', `${cause} Run the agent on an OpenAI model, or start it from another model.`);
  }
  return item.sealed === 'task' ? LOSSES.taskEncrypted : LOSSES.summaryEncrypted;
}
