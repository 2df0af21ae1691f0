// npm run soak -- [--turns N] [--seed N]
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { zstdCompressSync } from 'node:zlib';
import fc from 'fast-check';
import { readStream } from '../support/client.ts';
import { breakingOff, errorFrame, HTML_PAGE, resetAtOnce, silentAfterHeaders, unfinished } from '../support/faults.ts';
import { until } from '../support/loopback.ts';
import { DIALECTS, startMockProvider } from '../support/mocks/mock-provider.ts';
import { codexRequest, resultsFor, user } from '../support/requests.ts';
import { startServeProcess } from '../support/serve-process.ts';

const CONNECTIONS = 32;
const TURNS_PER_THREAD = 8;
/** Enough for every cache to fill and the compiler to settle before the baseline is taken. */
const WARM_UP_TURNS = 2000;
const HANG_MS = 60_000;
const SILENCE_SECONDS = 5;
/** Compiled code and the threads that happen to be remembered vary by up to 3 MB, however long the run. */
const GROWTH_ALLOWED_MB = 5;
const MARKS = /<turn \d+>/g;

const { values } = parseArgs({
  options: { turns: { type: 'string', default: '10000' }, seed: { type: 'string', default: '1' } },
});

/** How often each happens, how the turn must end, and what the provider does with the reply that it meant to give. */
const EVENTS = {
  answer: [120, 'completed', (reply) => reply],
  'answer in pieces': [20, 'completed', (reply, at) => ({ ...reply, splits: (size) => [at(size) >> 1, at(size)] })],
  'answer and close': [6, 'completed', (reply) => ({ ...reply, headers: { connection: 'close' } })],
  'early end': [6, 'failed', (reply, at) => ({ ...reply, edit: (all) => [cut(unfinished(all), at)] })],
  'reset before the headers': [4, 'failed', () => resetAtOnce],
  'reset in mid-answer': [6, 'failed', (reply) => breakingOff(reply, ({ socket }) => socket?.resetAndDestroy())],
  'error in the stream': [
    4,
    'failed',
    (reply, _at, dialect) => ({ ...reply, edit: (all) => [unfinished(all), errorFrame(dialect, reply.text)] }),
  ],
  'HTTP error': [10, 'failed', (reply, at) => ({ status: [401, 402, 429, 500, 503, 307][at(6)], body: reply.text })],
  'web page': [2, 'failed', () => ({ status: 200, body: HTML_PAGE })],
  silence: [1, 'failed', () => silentAfterHeaders],
  'cancel during the upload': [4, 'cancelled', (reply) => reply],
  'cancel before the headers': [7, 'cancelled', () => ({ handle() {} })],
  'cancel in mid-answer': [10, 'cancelled', (reply) => breakingOff(reply)],
};

const cut = (text, at) => text.slice(0, at(text.length));

function planTurns(count, seed) {
  const names = Object.entries(EVENTS).flatMap(([name, [weight]]) => Array(weight).fill(name));
  const plan = fc.record({
    event: fc.constantFrom(...names),
    dialect: fc.constantFrom(...DIALECTS),
    share: fc.nat(999),
    calls: fc.boolean(),
    compressed: fc.boolean(),
  });
  return fc
    .sample(fc.noBias(plan), { seed, numRuns: count })
    .map((turn, id) => ({ ...turn, mark: `<turn ${id}>`, id }));
}

function answer(plans, received) {
  const marks = received.text.match(MARKS);
  const plan = plans[/\d+/.exec(marks.at(-1))[0]];
  const { mark, event, share, dialect } = plan;
  plan.seen = [...new Set(marks)];
  plan.onArrival?.();
  const calls = plan.calls ? [{ name: 'exec_command', args: { cmd: mark } }] : [];
  const reply = { reasoning: `On ${mark}`, text: `${mark} ${'wörd '.repeat(share / 10)}end`, calls };
  plan.text = reply.text;
  return EVENTS[event][2](reply, (size) => Math.floor((size * share) / 1000), dialect);
}

/** Resolves to the stream, or to nothing once the turn has been cancelled. */
async function send(gateway, agent, threadId, body, plan) {
  const headers = { 'x-switchboard-token': gateway.token, 'thread-id': threadId };
  if (plan.compressed) headers['content-encoding'] = 'zstd';
  const bytes = plan.compressed ? zstdCompressSync(body) : Buffer.from(body);
  const signal = AbortSignal.timeout(HANG_MS);
  const outgoing = request(`${gateway.url}/responses`, { method: 'POST', headers, agent, signal });
  outgoing.on('error', () => {});
  if (plan.event === 'cancel during the upload') {
    await new Promise((resolve) => outgoing.write(bytes.subarray(0, bytes.length >> 1), resolve));
    return void outgoing.destroy();
  }
  const arrived = new Promise((resolve) => Object.assign(plan, { onArrival: resolve }));
  const responded = once(outgoing.end(bytes), 'response');
  if (plan.event === 'cancel before the headers') {
    // The gateway's own stream may open before the provider has the request.
    await Promise.race([arrived, responded.then(([response]) => finished(response.resume()))]);
    return void outgoing.destroy();
  }
  let stream = '';
  for await (const chunk of (await responded)[0].setEncoding('utf8')) {
    stream += chunk;
    if (plan.event === 'cancel in mid-answer' && stream.includes('output_item.added')) return void outgoing.destroy();
  }
  return stream;
}

/** One connection's threads, each moving between providers from turn to turn. */
async function work(gateway, mocks, queue) {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  let thread = { turns: TURNS_PER_THREAD };
  for (const plan of queue) {
    if (thread.turns === TURNS_PER_THREAD) thread = { id: `thread-${plan.id}`, turns: 0, input: [], marks: [] };
    const { mark, dialect, event } = plan;
    const input = [...thread.input, user(mark)];
    const body = JSON.stringify(codexRequest(input, { model: `${dialect}/${mocks[dialect].model}` }));
    const stream = await send(gateway, agent, thread.id, body, plan);
    const reply = stream === undefined ? { ending: 'cancelled' } : readStream(stream);
    const about = `${mark} on ${dialect}, ${event}: ${reply.error?.message}`;
    assert.equal(reply.ending, EVENTS[event][1], about);
    assert.ok(
      (stream?.match(MARKS) ?? []).every((found) => found === mark),
      about,
    );
    if (event !== 'cancel during the upload') assert.deepEqual(plan.seen, [...thread.marks, mark], about);
    assert.doesNotMatch(reply.error?.message ?? '', /unexpectedly/);
    if (reply.ending === 'completed') {
      assert.deepEqual([reply.text, reply.calls.length], [plan.text, Number(plan.calls)], about);
      thread.input = [...input, ...reply.items, ...resultsFor(reply.items)];
      thread.marks.push(mark);
    }
    thread.turns++;
    mocks[dialect].requests = mocks[dialect].requests.filter(({ closed, refusal }) => refusal || !closed);
  }
  agent.destroy();
}

/** Runs the turns, and returns what the gateway still uses when they are over. */
async function run(gateway, mocks, plans) {
  const queue = plans.values();
  const workers = Array.from({ length: CONNECTIONS }, () => work(gateway, mocks, { [Symbol.iterator]: () => queue }));
  await Promise.all(workers);
  const providers = Object.values(mocks);
  // Well within the limit on silence, so that it is the cancels that closed them.
  await until(() => providers.every(({ requests }) => requests.every(({ closed }) => closed)), 'closed requests', 2000);
  assert.deepEqual(
    providers.flatMap(({ refusals }) => refusals),
    [],
  );
  const open = () => Promise.all(providers.map(connectionsOf)).then((counts) => counts.reduce((a, b) => a + b));
  const pooled = await open();
  for (const { server } of providers) server.closeIdleConnections();
  await until(async () => (await open()) === 0, 'every connection to a provider to be idle');
  await sleep(500);
  return { ...(await gateway.usage()), pooled };
}

const connectionsOf = ({ server }) => new Promise((resolve) => server.getConnections((_, count) => resolve(count)));

async function soak() {
  const plans = planTurns(WARM_UP_TURNS + Number(values.turns), Number(values.seed));
  const mocks = {};
  for (const dialect of DIALECTS) {
    mocks[dialect] = await startMockProvider(dialect, { script: (received) => answer(plans, received) });
  }
  const gateway = await startServeProcess(mocks, { heapMb: 256, settings: { silenceTimeoutSeconds: SILENCE_SECONDS } });
  try {
    const baseline = await run(gateway, mocks, plans.slice(0, WARM_UP_TURNS));
    const startedAt = performance.now();
    const measured = plans.slice(WARM_UP_TURNS);
    const after = await run(gateway, mocks, measured);
    const seconds = Math.round((performance.now() - startedAt) / 1000);

    console.log(`${measured.length} turns over ${CONNECTIONS} connections in ${seconds} s, seed ${values.seed}`);
    console.table(
      Object.fromEntries(
        Map.groupBy(measured, ({ event }) => event)
          .entries()
          .map(countOf),
      ),
    );
    console.table({ baseline: rounded(baseline), after: rounded(after) });
    assert.deepEqual([after.sockets, after.timers], [0, 0]);
    assert.ok(after.pooled <= CONNECTIONS * DIALECTS.length, 'connections to providers pile up');
    assert.ok(after.heldMb - baseline.heldMb < GROWTH_ALLOWED_MB, 'memory did not return to its baseline');
    for (const secret of [gateway.token, '<turn', ...Object.values(mocks).map(({ key }) => key)]) {
      assert.ok(!gateway.output.includes(secret), `the log holds ${secret}`);
    }
  } finally {
    await Promise.all([gateway, ...Object.values(mocks)].map((part) => part.close()));
  }
}

const rounded = (usage) =>
  Object.fromEntries(Object.entries(usage).map(([name, value]) => [name, Number(value.toFixed(1))]));
const countOf = ([event, turns]) => [event, { turns: turns.length, ending: EVENTS[event][1] }];

void soak();
