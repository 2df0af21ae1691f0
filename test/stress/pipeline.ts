// The gateway's path from a request's bytes to a reply's events, without sockets, so that it can run very often.
import { Readable } from 'node:stream';
import { toGatewayError } from '../../src/core/errors.ts';
import { runModel } from '../../src/pipeline/continuation.ts';
import { parseRequest } from '../../src/responses/read/request.ts';
import { Bridge } from '../../src/responses/write/bridge.ts';
import { receiveRequest } from '../../src/server/body.ts';
import { Thread } from '../../src/server/threads.ts';
import { framesOf } from '../support/faults.ts';
import { startGateway } from '../support/gateway.ts';
import { startMockProvider } from '../support/mock-provider.ts';
import { TOOLS } from '../support/requests.ts';

const ignore = () => {};

/** Passes a refusal on as a value. Anything else that is thrown is a fault. */
function refusal(thrown) {
  const error = toGatewayError(thrown);
  if (error.kind === 'internal') throw thrown;
  return { error };
}

/** `{ request, body, memoised }`, or `{ error }`. */
export async function read(chunks, thread = new Thread()) {
  try {
    const incoming = Object.assign(Readable.from(chunks), { headers: {} });
    const { body, memo, memoised } = await receiveRequest(incoming, thread.memo.read);
    const request = parseRequest(body);
    thread.memo.read = memo;
    return { request, body, memoised };
  } catch (thrown) {
    return refusal(thrown);
  }
}

/** A model of this dialect: `render(reply)` gives its frames, and `run(request, answer)` puts a turn through it. */
export async function modelOf(dialect) {
  const mock = await startMockProvider(dialect);
  const gateway = await startGateway({ providers: { acme: mock } });
  await gateway.ask('Hello', { tools: [...TOOLS, { type: 'web_search' }] });
  await Promise.all([gateway.close(), mock.close()]);
  const target = gateway.registry.target(`acme/${mock.model}`);

  function render(reply) {
    // Ids keep their length from run to run, so that a seed always damages the same bytes.
    Object.assign(mock, { ids: 0, port: 0, minted: new Map() });
    return framesOf(mock, reply);
  }
  const usual = [Buffer.from((await render({ text: 'OK' })).join(''))];

  async function run(request, { chunks = usual, status = 200, thread = new Thread() } = {}) {
    const sent = [];
    async function send({ body }) {
      sent.push(Buffer.concat(body).toString());
      return { status, headers: {}, body: Readable.from(chunks) };
    }
    const log = { info: ignore, warn: ignore, error: ignore };
    const access = { ...gateway.access, transport: { send }, log, onActivity: ignore };
    const bridge = new Bridge(request.slug);
    let events = '';
    const flush = () => {
      events += bridge.take();
    };
    const turn = { purpose: 'turn', target, request, bridge, thread, flush };
    const { error, truncated, usage } = await runModel({ access }, turn).catch(refusal);
    if (error) bridge.fail(error);
    else if (truncated) bridge.stopAtTokenLimit(usage);
    else bridge.complete(usage);
    flush();
    return { sent, events, error, output: bridge.output, completed: !error && !truncated };
  }

  return { render, run };
}
