import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { requestError, toGatewayError } from '../core/errors.ts';
import { LIMITS } from '../core/limits.ts';
import { pathOf } from '../platform/http.ts';
import { loadInSlices } from '../platform/pace.ts';
import { refuseBrowsers, requireToken } from './auth.ts';
import { sendError } from './event-stream.ts';
import type { Endpoint, GatewayOptions } from './options.ts';
import type { Responder } from './turn.ts';

/** Longer than Codex keeps an idle connection, so that we never close one as it is being reused. */
const IDLE_CONNECTION_MS = 120_000;
const UPGRADE_REFUSAL = 'HTTP/1.1 426 Upgrade Required\r\nconnection: close\r\ncontent-length: 0\r\n\r\n';

/** The gateway's server, which the caller binds to 127.0.0.1. */
export function createGateway(options: GatewayOptions): Server {
  const token = Buffer.from(options.token);
  const endpoints = new Map(Object.entries({ ...options.endpoints, ...ownEndpoints(options) }));

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      refuseBrowsers(request);
      const name = `${request.method} ${pathOf(request)}`;
      const endpoint = endpoints.get(name);
      if (!endpoint?.open) requireToken(request, token);
      if (!endpoint) throw requestError(404, `Switchboard has no ${name.slice(0, 100)}.`);
      if (request.headers.expect) response.writeContinue();
      await endpoint.handle(request, response);
    } catch (thrown) {
      const error = toGatewayError(thrown);
      if (!response.destroyed) options.log.warn(`Refused a request: ${error.summary}`);
      sendError(response, error);
    }
  }

  return (
    createServer({ keepAliveTimeout: IDLE_CONNECTION_MS, noDelay: true }, serve)
      // Node would otherwise invite the body before the token is checked.
      .on('checkContinue', serve)
      // On any other status Codex spends seconds on retries before it falls back to HTTP.
      .on('upgrade', (_request, socket) => socket.on('error', () => {}).end(UPGRADE_REFUSAL, () => socket.destroy()))
  );
}

/** Translation loads with the first request, so that it costs the editor's start nothing. */
const loadTranslation = () =>
  loadInSlices(
    () => import('../responses/read/request.ts'),
    () => import('../responses/read/body.ts'),
    () => import('../pipeline/index.ts'),
    () => import('../upstream/http-model.ts'),
    () => import('./turn.ts'),
  );

function ownEndpoints(options: GatewayOptions): Record<string, Endpoint> {
  let responder: Promise<Responder> | undefined;
  let inFlight = 0;
  const counted = (method: 'respond' | 'compact' | 'forward'): Endpoint => ({
    async handle(request, response) {
      if (inFlight >= LIMITS.turnsInFlight) {
        const message = `Switchboard is already running its limit of ${LIMITS.turnsInFlight} requests. Try again shortly.`;
        throw requestError(503, message);
      }
      inFlight++;
      try {
        responder ??= loadTranslation().then(({ Responder }) => new Responder(options));
        await (await responder)[method](request, response);
      } finally {
        inFlight--;
      }
    },
  });
  return {
    'GET /v1/models': {
      async handle(_request, response) {
        const { body, etag } = (await options.router()).catalog();
        response.writeHead(200, { 'content-type': 'application/json', etag, 'x-models-etag': etag }).end(body);
      },
    },
    'POST /v1/responses': counted('respond'),
    'POST /v1/responses/compact': counted('compact'),
    'POST /v1/images/generations': counted('forward'),
    'POST /v1/images/edits': counted('forward'),
    'POST /v1/alpha/search': counted('forward'),
  };
}
