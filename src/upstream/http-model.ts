import { fitImages } from '../adapters/image.ts';
import { ADAPTERS } from '../adapters/index.ts';
import { cached } from '../core/cached.ts';
import { canRead, type ModelRequest, type Tool, type Turn } from '../core/conversation.ts';
import { GatewayError } from '../core/errors.ts';
import type { Finish } from '../core/events.ts';
import { isOpenAi, type Target } from '../core/provider.ts';
import { frameTurns, Grouping } from '../core/repair.ts';
import { ToolNames } from '../core/tool-names.ts';
import { meanwhile } from '../gateway/meanwhile.ts';
import { type EncodeMemo, encodeRequest } from '../memo/encode.ts';
import { Relay } from '../pipeline/tool-calls/index.ts';
import type { Bridge } from '../responses/write/bridge.ts';
import type { ProviderAccess } from '../server/options.ts';
import type { Caller } from './auth/credentials.ts';
import { credentialsFor, issuerOf } from './auth/index.ts';
import { ReplyReader, UnreadableReply } from './framing/sse.ts';
import { Upstream } from './request.ts';
import type { HeaderMap } from './transport/index.ts';

/** What every provider request on behalf of one Codex request shares. */
export interface Scope {
  access: ProviderAccess;
  signal?: AbortSignal;
  caller?: Caller;
  cwd?: string;
}

/** What a thread's next request can take over from its last. */
export interface ExchangeMemo {
  grouping?: Grouping;
  encoded?: EncodeMemo;
}

export interface Exchange {
  target: Target;
  request: ModelRequest;
  bridge: Bridge;
  /** The ending of the paused reply that this request carries on. */
  resumes?: Finish;
  memo: ExchangeMemo;
  mayResend(): boolean;
  notify(notice: string): void;
  onSent?(): void;
  onHeaders(headers: HeaderMap): void;
  /** After each batch of events. A promise holds the provider back. */
  onEvents(relay: Relay): Promise<void> | undefined;
}

const namesOf = cached((tools: readonly Tool[]) => new ToolNames(tools));
const urlOf = cached(({ provider, model }: Target) => new URL(provider.wire.turnUrl(provider, model.id)));
const settingsOf = cached(({ provider, model }: Target) => JSON.stringify([provider.auth, provider.quirks, model]));

const UNREADABLE = {
  broken: ['server', 'Try again, or switch model.'],
  oversized: ['rejected', 'Switch model.'],
  page: ['url', "Check the provider's base URL, and any proxy or sign-in page on the way."],
} as const;

/** One request to a model and its reply, which has ended properly if this returns. */
export async function exchange({ access, signal, caller }: Scope, job: Exchange): Promise<Relay & { finish: Finish }> {
  const { target, request, resumes } = job;
  const { provider, model } = target;
  const adapter = ADAPTERS[provider.adapter];
  const credentials = await credentialsFor(access, target, caller);
  const issuer = issuerOf(target, credentials);
  const names = namesOf(request.tools);

  if (!job.memo.grouping?.continuesWith(request.items)) job.memo.grouping = new Grouping();
  const { grouping } = job.memo;
  let grouped = grouping.group(request.items);
  if (grouping.hasImages) grouped = (await regroupedToFit(job)) ?? grouped;
  if (grouping.hasSealed) checkSealed(grouped, target, job.notify);
  const turns = adapter.passthrough ? grouped : frameTurns(grouped, resumes !== undefined && !resumes.resumeToken);
  const built = adapter.buildRequest({
    ...request,
    provider,
    model,
    turns,
    names,
    issuer,
    resumeToken: resumes?.resumeToken,
  });
  const key = [issuer, built.variant, names.collisions, settingsOf(target)].join();
  const { body, memo } = await encodeRequest(built, key, job.memo.encoded);
  job.memo.encoded = memo;

  const headers = { accept: 'text/event-stream', ...built.headers };
  const opening = Upstream.open(access, {
    provider,
    credentials,
    url: urlOf(target),
    headers,
    body,
    signal,
    mayResend: job.mayResend,
  });
  await new Promise<void>(meanwhile);
  job.onSent?.();
  const relay = new Relay(job.bridge, names, issuer);
  const reader = new ReplyReader(adapter, relay.emit);
  const upstream = await opening;
  job.onHeaders(upstream.headers);
  await readReply(upstream, reader, relay, job);
  if (relay.ended) void job.onEvents(relay);
  if (relay.failure) throw upstream.explain(relay.failure.body);
  if (relay.finish) return relay as Relay & { finish: Finish };
  throw new GatewayError(
    'server',
    `${provider.name} ended its reply before it was complete. Try again, or switch model.`,
  );
}

/** The turns with their images fitted to the provider's limits, or nothing when they all fit as they are. */
async function regroupedToFit({ target: { provider }, request, notify }: Exchange) {
  const limits = ADAPTERS[provider.adapter].imageLimits;
  const count = Math.min(provider.quirks.maxImages ?? Number.POSITIVE_INFINITY, limits.count);
  const items = await fitImages(request.items, { ...limits, count }, notify);
  return items === request.items ? undefined : new Grouping().group(items);
}

async function readReply(upstream: Upstream, reader: ReplyReader, relay: Relay, job: Exchange): Promise<void> {
  let cutOff: GatewayError | undefined;
  try {
    await upstream
      .read((bytes) => {
        reader.push(bytes);
        return relay.ended || job.onEvents(relay);
      })
      .catch((error) => {
        if (!(error instanceof GatewayError && error.kind === 'network')) throw error;
        cutOff = error;
      });
    if (!relay.ended) reader.end();
  } catch (error) {
    if (!(error instanceof UnreadableReply)) throw error;
    const [kind, nextStep] = UNREADABLE[error.fault];
    if (!relay.ended)
      throw cutOff ?? new GatewayError(kind, `${job.target.provider.name} ${error.message}. ${nextStep}`);
  }
  // A connection that breaks after the model has finished is no reason to pay for the reply again.
  if (cutOff && !relay.ended) throw cutOff;
}

/** What OpenAI encrypted, only OpenAI can read. A sub-agent without its task would guess at one. */
function checkSealed(turns: readonly Turn[], target: Target, notify: Exchange['notify']): void {
  const { provider } = target;
  for (const turn of turns) {
    for (const item of turn.items) {
      if (item.type !== 'native' || !item.sealed) continue;
      if (canRead(provider, item)) {
        if (item.sealed === 'summary' && !isOpenAi(target)) notify('An earlier summary can be read only by OpenAI.');
        continue;
      }
      if (item.sealed === 'task' && turn === turns.at(-1)) {
        const cause = `This agent's task was encrypted by OpenAI, and ${provider.name} cannot read it.`;
        throw new GatewayError(
          'rejected',
          `${cause} Run the agent on an OpenAI model, or start it from another model.`,
        );
      }
      if (item.sealed === 'task') notify('An earlier task was encrypted by OpenAI, so this model cannot read it.');
      else notify('An earlier summary was encrypted by OpenAI, so this model cannot read it.');
    }
  }
}
