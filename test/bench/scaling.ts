import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { MB } from '../../src/core/limits.ts';
import { framesOf } from '../support/faults.ts';
import { DIALECTS, startMockProvider } from '../support/mocks/mock-provider.ts';
import { codexRequest } from '../support/requests.ts';
import { startServeProcess } from '../support/serve-process.ts';
import { LONG, LONG_EVENT, MANY, MANY_EVENTS, workHistory } from './shapes.ts';

const TIME_LIMIT_MS = 20_000;
const COUNTS = [10_000, 40_000];
const LENGTHS = [MB, 10 * MB];
const OUTPUT_BYTES = 10_000;

const count = (n) => n.toLocaleString('en');
const megabytes = (n) => `${n / MB} MB`;

function* cases() {
  for (const dialect of DIALECTS.filter((name) => name !== 'azure')) {
    for (const size of [1, 10, 100]) {
      yield { name: `${size} MB of history, ${dialect}`, dialect, fields: () => history(size * 200, OUTPUT_BYTES) };
    }
    yield { name: `10,000 history items, ${dialect}`, dialect, fields: () => history(10_000, 200) };
  }
  for (const [shapes, sizes, label, part] of [
    [MANY, COUNTS, (n, shape) => `request with ${count(n)} ${shape}`, 'fields'],
    [LONG, LENGTHS, (n, shape) => `request with ${megabytes(n)} of ${shape}`, 'fields'],
    [MANY_EVENTS, COUNTS, (n, shape) => `reply with ${count(n)} ${shape}`, 'reply'],
    [LONG_EVENT, LENGTHS, (n, shape) => `reply with ${megabytes(n)} of ${shape}`, 'reply'],
  ]) {
    for (const [shape, make] of Object.entries(shapes)) {
      for (const n of sizes) yield { name: label(n, shape), dialect: 'chat', [part]: () => make(n) };
    }
  }
}

const history = (items, length) => ({ input: workHistory(items, length) });

async function measure({ name, dialect, fields, reply }) {
  const mock = await startMockProvider(dialect, { strict: false });
  const gateway = await startServeProcess({ acme: mock });
  try {
    await gateway.ask();
    // From here on the provider only drains the request, so that it takes no time from the gateway.
    const answer = reply?.() ?? (await framesOf(mock, { text: 'OK' })).join('');
    mock.serve = async (request, response) => request.resume().on('end', () => response.end(answer));

    const body = Buffer.from(JSON.stringify(codexRequest('Hello', fields?.())));
    const before = await gateway.usage();
    const outcome = await Promise.race([
      gateway.send('POST', '/responses', body, { 'thread-id': 'measured' }).then(outcomeOf, () => 'crashed'),
      sleep(TIME_LIMIT_MS, 'timed out', { ref: false }),
    ]);
    if (outcome === 'crashed' || outcome === 'timed out') return { name, ms: Number.NaN, peakMb: Number.NaN, outcome };
    const { cpuMs, peakMb } = await gateway.usage();
    return { name, ms: Math.round(cpuMs - before.cpuMs), peakMb: Math.round(peakMb), outcome };
  } finally {
    await gateway.close();
    await mock.close();
  }
}

function outcomeOf({ status, raw }) {
  if (status === 400 || status === 413) return 'refused';
  return raw.includes('event: response.completed') ? 'completed' : `failed: ${/"message":"([^"]*)/.exec(raw)?.[1]}`;
}

/**
 * One turn of each size and shape, each through a new gateway process. `ms` is that process's CPU time for the turn,
 * `peakMb` its peak resident size, and `outcome` is `completed` or `refused` unless something is wrong.
 */
export async function measureScaling(filter = /./, onRow = (_row) => {}) {
  const rows = [];
  for (const each of cases()) {
    if (!filter.test(each.name)) continue;
    rows.push(await measure(each));
    onRow(rows.at(-1));
  }
  return rows;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  void measureScaling(new RegExp(process.argv[2] ?? '.'), ({ name, ms, peakMb, outcome }) =>
    console.log(`${name.padEnd(60)}${`${ms} ms`.padStart(10)}${`${peakMb} MB`.padStart(9)}  ${outcome}`),
  );
}
