// The gateway's own path from a request's bytes to a reply's events, without sockets, so that it can run very often.
import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import { toGatewayError } from '../../src/core/errors.ts';
import { parseRequest } from '../../src/responses/read/request.ts';
import { receiveRequest } from '../../src/server/body.ts';
import { Responder } from '../../src/server/turn.ts';
import { framesOf } from '../support/faults.ts';
import { startGateway } from '../support/gateway.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { TOOLS } from '../support/requests.ts';

const ignore = () => {};

/** Passes a rejection on as a value. Anything else that is thrown is a fault. */
function rejection(thrown) {
  const error = toGatewayError(thrown);
  if (error.kind === 'internal') throw thrown;
  return { error };
}

const incoming = (chunks, headers = {}) =>
  Object.assign(Readable.from(chunks), { headers, socket: new EventEmitter() });

/** `{ request }`, or `{ error }`. `memo` is an object that carries what was read to a thread's next request. */
export async function read(chunks, memo = {}) {
  try {
    const received = await receiveRequest(incoming(chunks), memo.read);
    const request = parseRequest(received.body);
    memo.read = received.memo;
    return { request };
  } catch (thrown) {
    return rejection(thrown);
  }
}

/** Stands where Codex's connection would. */
class Recorder extends EventEmitter {
  text = '';

  writeHead() {
    this.headersSent = true;
    return this;
  }

  write(text) {
    this.text += text;
    return true;
  }

  end(text = '') {
    this.write(text);
    this.writableEnded = true;
  }

  /** The reply's last event, or its JSON when it was not streamed. */
  get result() {
    const last = JSON.parse(this.text.slice(this.text.lastIndexOf('\ndata: ') + 1).replace(/^data: /, ''));
    return last.response ?? last;
  }
}

/** A model of this dialect: `render(reply)` gives its frames, and `run(body, answer)` serves a request with it. */
export async function modelOf(dialect) {
  const mock = await startMockProvider(dialect);
  const gateway = await startGateway({ providers: { acme: mock } });
  await gateway.ask('Hello', { tools: [...TOOLS, { type: 'web_search' }] });
  await Promise.all([gateway.close(), mock.close()]);
  const route = { target: gateway.registry.target(`acme/${mock.model}`), fallbacks: [] };

  function render(reply) {
    // Ids keep their length from run to run, so that a seed always damages the same bytes.
    Object.assign(mock, { ids: 0, port: 0, minted: new Map() });
    return framesOf(mock, reply);
  }
  const usual = [Buffer.from((await render({ text: 'OK' })).join(''))];

  let current;
  const responder = new Responder({
    ...gateway.access,
    token: gateway.token,
    router: () => ({ route: () => route, catalog: () => ({ etag: '' }) }),
    log: { info: ignore, warn: ignore, error: (message) => current.faults.push(message) },
    onActivity({ error }) {
      current.error = error ?? current.error;
    },
    transport: {
      async send({ body }) {
        current.sent.push(Buffer.concat(body).toString());
        return { status: current.status, headers: {}, body: Readable.from(current.chunks) };
      },
    },
  });

  async function run(body, { chunks = usual, status = 200, threadId } = {}) {
    current = { chunks, status, sent: [], faults: [] };
    const response = new Recorder();
    const rejected = await responder.respond(incoming(body, { 'thread-id': threadId }), response).catch(rejection);
    if (rejected) return rejected;
    const { sent, error, faults } = current;
    if (error?.kind === 'internal') throw new Error([error.message, ...faults].join('\n'));
    const { output = [], status: ending } = response.result;
    return { sent, events: response.text, error, output, completed: ending === 'completed' };
  }

  return { render, run };
}
