import { cached } from '../core/cached.ts';
import type { ModelCall, Sink } from '../core/call.ts';
import { GatewayError } from '../core/errors.ts';
import { isPassthrough, type Provider, type Target } from '../core/provider.ts';
import type { ProviderAccess } from './access.ts';
import { headersForCodex } from './auth/chatgpt.ts';
import { credentialsFor, issuerOf } from './auth/index.ts';
import { ReplyReader, UnreadableReply } from './framing/sse.ts';
import { Reply } from './reply.ts';
import { adapterOf, Upstream } from './request.ts';
import { translate } from './translate.ts';

const urlOf = cached(({ provider, model }: Target) => new URL(provider.wire.turnUrl(provider, model.id)));

const UNREADABLE = {
  broken: ['server', 'Try again, or switch model.'],
  oversized: ['rejected', 'Switch model.'],
  page: ['url', "Check the provider's base URL, and any proxy or sign-in page on the way."],
} as const;

/** A model call that is one HTTP request. */
export const httpModel =
  (access: ProviderAccess): ModelCall =>
  async (request, context, sink) => {
    const { target, caller, signal, mayResend } = context;
    const { provider } = target;
    const credentials = await credentialsFor(access, target, caller);
    const issuer = issuerOf(target, credentials);
    const { built, body } = await translate(request, context, issuer);
    const headers = { accept: 'text/event-stream', ...built.headers };
    const upstream = await Upstream.open(access, {
      provider,
      credentials,
      url: urlOf(target),
      headers,
      body,
      signal,
      mayResend,
    });
    sink.emit({ type: 'headers', headers: isPassthrough(provider) ? headersForCodex(upstream.headers) : {} });
    const reply = new Reply(sink, target, issuer);
    try {
      await readReply(upstream, provider, reply, sink);
    } finally {
      reply.reportUsage();
    }
    return reply.outcome((failure) => upstream.explain(failure));
  };

async function readReply(upstream: Upstream, provider: Provider, reply: Reply, sink: Sink): Promise<void> {
  const reader = new ReplyReader(adapterOf(provider), reply.emit);
  let cutOff: GatewayError | undefined;
  try {
    await upstream
      .read((bytes) => {
        reader.push(bytes);
        return reply.ended || sink.flush();
      })
      .catch((error) => {
        if (!(error instanceof GatewayError && error.kind === 'network')) throw error;
        cutOff = error;
      });
    if (!reply.ended) reader.end();
  } catch (cause) {
    if (!(cause instanceof UnreadableReply)) throw cause;
    const [kind, nextStep] = UNREADABLE[cause.fault];
    if (!reply.ended)
      throw cutOff ?? new GatewayError(kind, `${provider.name} ${cause.message}. ${nextStep}`, { cause });
  }
  // A connection that breaks after the model has finished is no reason to pay for the reply again.
  if (cutOff && !reply.ended) throw cutOff;
}
