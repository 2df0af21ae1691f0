import { cached } from '../core/cached.ts';
import type { CallContext, ModelCall, Sink } from '../core/call.ts';
import { GatewayError } from '../core/errors.ts';
import { isPassthrough, type Provider, type Target } from '../core/provider/index.ts';
import { soon } from '../platform/soon.ts';
import type { ProviderAccess } from './access.ts';
import { headersForCodex } from './auth/chatgpt.ts';
import type { Credentials } from './auth/credentials.ts';
import { credentialsFor, issuerOf } from './auth/index.ts';
import { ReplyReader, UnreadableReply } from './framing/sse.ts';
import { Reply } from './reply.ts';
import { adapterOf, Upstream } from './request.ts';
import { type Translation, translate } from './translate.ts';
import type { Send } from './transport/index.ts';
import { withZstd } from './transport/zstd.ts';
import { ResponsesSockets } from './websocket/index.ts';
import { routedToWorkspace } from './workspace-routing.ts';

const urlOf = cached(({ provider, model }: Target) => new URL(provider.wire.turnUrl(provider, model.id)));

const UNREADABLE = {
  broken: ['server', 'Try again, or switch model.'],
  oversized: ['rejected', 'Switch model.'],
  page: ['url', "Check the provider's base URL, and any proxy or sign-in page on the way."],
} as const;

/** The model call at the end of the pipeline: one request to the provider, over HTTP or the thread's WebSocket. */
export function httpModel(access: ProviderAccess): ModelCall {
  const sockets = new ResponsesSockets(access);
  const compressed = withZstd((request) => access.transport.send(request));

  /** The way to the provider that uploads the least. */
  function leanest({ target, thread }: CallContext, credentials: Credentials, { built, encoded }: Translation): Send {
    const { provider, model } = target;
    const overHttp = provider.quirks.zstd ? compressed : access.transport.send;
    if (!provider.quirks.webSocket || !thread.id) return overHttp;
    const identity = [credentials.account, credentials.secret, credentials.secretHeaders, provider.headers, model.id];
    return sockets.sender({ threadId: thread.id, identity, fields: built.fields, items: encoded.bytes }, overHttp);
  }

  /** A Responses provider has headers for Codex, such as its plan's limits, which matter most on a 429. */
  function forResponses(send: Send, sink: Sink): ProviderAccess {
    const telling: Send = async (request) => {
      const response = await send(request);
      if (response.status === 429) sink.emit({ type: 'headers', headers: headersForCodex(response.headers) });
      return response;
    };
    return { ...access, transport: { ...access.transport, send: telling } };
  }

  return async (request, context, sink) => {
    const { target, caller, signal, mayResend } = context;
    const { provider } = target;
    const credentials = await credentialsFor(access, target, caller);
    const issuer = issuerOf(target, credentials);
    const translation = await translate(request, context, issuer);
    const way = isPassthrough(provider) ? forResponses(leanest(context, credentials, translation), sink) : access;
    const call = await routedToWorkspace(access, {
      provider,
      credentials,
      url: urlOf(target),
      headers: { accept: 'text/event-stream', ...translation.built.headers },
      body: translation.body,
      signal,
      mayResend,
    });
    // The reader is built while the provider is still busy.
    let reading: ReturnType<typeof readerFor> | undefined;
    const prepare = () => (reading ??= readerFor(target, issuer, sink));
    soon(prepare);
    const upstream = await Upstream.open(way, call);
    const { reply, reader } = prepare();
    sink.emit({ type: 'headers', headers: isPassthrough(provider) ? headersForCodex(upstream.headers) : {} });
    try {
      await readReply(upstream, provider, { reply, reader }, sink);
    } finally {
      reply.reportUsage();
    }
    return reply.outcome((failure) => upstream.explain(failure));
  };
}

function readerFor(target: Target, issuer: string, sink: Sink) {
  const reply = new Reply(sink, target, issuer);
  return { reply, reader: new ReplyReader(adapterOf(target.provider), reply.emit) };
}

async function readReply(
  upstream: Upstream,
  provider: Provider,
  { reply, reader }: ReturnType<typeof readerFor>,
  sink: Sink,
): Promise<void> {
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
