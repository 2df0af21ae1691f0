import { randomBytes, randomUUID } from 'node:crypto';
import { MB } from '../../src/core/limits.ts';
import { FINDING, searchCall, textOnly, withSearch } from '../support/helper-model.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { registryOf } from '../support/registry.ts';
import { codexRequest, image, png, user } from '../support/requests.ts';
import { startServeProcess } from '../support/serve-process.ts';
import { workHistory } from './shapes.ts';

const SIZES = [
  { label: '10 KB', bytes: 10 * 1024, runs: 100 },
  { label: '10 MB', bytes: 10 * MB, runs: 3 },
];
const OUTPUT_BYTES = 10_000;

const history = (bytes) => [user('Go'), ...workHistory(2 * Math.round(bytes / OUTPUT_BYTES), OUTPUT_BYTES)];
/** A new picture each time, since one is described only once. `bytes` is its length in base64. */
const picture = (bytes) => user(image(Buffer.concat([png(), randomBytes((bytes * 3) / 4)])));

/** Each case gives the request to time. One with `follows` is timed as the second request of its thread. */
const CASES = {
  'turn with no feature, history': (bytes) => ({ input: history(bytes) }),
  'turn with one helper search, history': (bytes) => ({ input: history(bytes), fields: withSearch(), searches: true }),
  'turn that has an image described, image': (bytes) => ({ input: [picture(bytes)] }),
  'later turn with that description, image': (bytes) => ({ input: [picture(bytes)], follows: true }),
  'compaction by prompt, history': (bytes) => ({
    input: [...history(bytes), user('Summarise')],
    fields: { tools: [] },
    headers: { 'x-codex-turn-metadata': '{"request_kind":"compaction"}' },
  }),
  'compaction by trigger item, history': (bytes) => ({ input: [...history(bytes), { type: 'compaction_trigger' }] }),
};

async function measureTurns(make, { bytes, runs }) {
  const [dialect, facts] = textOnly('chat');
  const main = await startMockProvider(dialect, { ...facts, strict: false });
  const helper = await startMockProvider('responses', { strict: false, script: FINDING });
  const gateway = await startServeProcess({ main, helper }, { settings: { helperModel: `helper/${helper.model}` } });

  async function prepare() {
    const { input, fields, headers, searches, follows } = make(bytes);
    const thread = { 'thread-id': randomUUID(), ...headers };
    if (follows) input.push(...(await gateway.ask(input, fields, thread)).items, user('Go on'));
    const body = Buffer.from(JSON.stringify(codexRequest(input, fields)));
    return async () => {
      if (searches) main.reply({ calls: [searchCall()] });
      const { ending, error } = await gateway.post(body, thread);
      if (ending !== 'completed') throw new Error(error?.message);
      for (const { requests } of [main, helper]) requests.length = 0;
    };
  }

  async function timeBatch() {
    const batch = [];
    while (batch.length < runs) batch.push(await prepare());
    // Each reading collects garbage, so the cost of one is measured and taken off.
    const [, idle, before] = [await gateway.usage(), await gateway.usage(), await gateway.usage()];
    for (const send of batch) await send();
    const after = await gateway.usage();
    return (after.cpuMs - before.cpuMs - (before.cpuMs - idle.cpuMs)) / runs;
  }

  try {
    await timeBatch();
    return await timeBatch();
  } finally {
    await Promise.all([gateway.close(), main.close(), helper.close()]);
  }
}

/** From settings to the catalog's text, as after every change. Codex's requests are then served that text. */
function measureCatalog(count, runs = 50) {
  const models = Object.fromEntries(Array.from({ length: count }, (_, index) => [`model-${index}`, { images: true }]));
  const acme = { adapter: 'openai-chat', baseUrl: 'https://acme.example/v1', models };
  const before = process.cpuUsage();
  for (let run = 0; run < runs; run++) registryOf({ model: 'acme/model-0', providers: { acme } }).catalog();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / runs;
}

/** `ms` is mean CPU time. For a turn it is a gateway process's, so the mock providers' time is no part of it. */
export async function measureFeatures() {
  const rows = [];
  for (const [name, make] of Object.entries(CASES)) {
    for (const size of SIZES) rows.push({ name: `${name} of ${size.label}`, ms: await measureTurns(make, size) });
  }
  for (const count of [5, 500]) {
    rows.push({ name: `building the catalog, ${count} models`, ms: measureCatalog(count) });
  }
  return rows;
}
