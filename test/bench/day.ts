// A working day's thread, shaped like the average Codex session in TraceLab (University of Washington, CC BY 4.0).
import assert from 'node:assert/strict';
import { createCodex } from '../support/codex/index.ts';
import { startGateway } from '../support/gateway.ts';
import { billFor, cacheOf, PromptCache } from '../support/mocks/anthropic-cache.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';

export const DAY = { prompts: 16, steps: 9, newTokens: 1250, outputTokens: 520 };

/** Minutes between prompts: 30% outlast five minutes, and 5% an hour. */
const WAITS = [2, 20, 2, 2, 20, 2, 2, 90, 2, 2, 20, 2, 2, 2, 20, 2, 2, 20, 2, 2];
const SHAPES = {
  'Working day': { ...DAY, waits: WAITS },
  'Working day, 1M window': { ...DAY, waits: WAITS, contextWindow: 1_000_000 },
  'No waits': { ...DAY, waits: [0] },
  'Eight threads of two prompts': { ...DAY, threads: 8, prompts: 2, waits: WAITS },
  'Four prompts, six sub-agents each': { ...DAY, prompts: 4, subagents: 6, waits: WAITS },
};

const CHARACTERS_PER_TOKEN = 4;
/** What a step's ids, JSON and the header of a command's output take up, so that the thread grows as `DAY` says. */
const FRAMING_TOKENS = { input: 58, output: 72 };
const SUMMARY_TOKENS = 1500;
const MODULUS = 2 ** 31 - 1;
const SYLLABLES = 'ba con de ex fi ga hel in jo ka let mo num or par qui re set to ur val wi xe yo zen'.split(' ');

/** Seeded words that compress about as well as prose and code do. */
function textOf(tokens, seed) {
  let state = seed + 1;
  let text = '';
  while (text.length < tokens * CHARACTERS_PER_TOKEN) {
    state = (state * 48_271) % MODULUS;
    for (
      let word = Math.floor((state / MODULUS) ** 3 * 4000) + 25;
      word > 0;
      word = Math.floor(word / SYLLABLES.length)
    )
      text += SYLLABLES[word % SYLLABLES.length];
    text += ' ';
  }
  return text.slice(0, tokens * CHARACTERS_PER_TOKEN);
}

const metadataOf = ({ headers, body }) =>
  headers['x-codex-turn-metadata'] ?? body.client_metadata?.['x-codex-turn-metadata'] ?? '';
const asksForSummary = (request) =>
  metadataOf(request).includes('"compaction"') || /CHECKPOINT COMPACTION/.test(request.prompt);

/**
 * Has real Codex work through `shape` on any mock, through its app server as a person would.
 * `beforePrompt(index)` is called before each prompt. Each request to the mock is given its `promptIndex`.
 */
export async function workThrough(codex, mock, shape = DAY, beforePrompt = (_index) => {}) {
  const { threads = 1, prompts, steps, newTokens, outputTokens, subagents = 0 } = shape;
  const stepsTaken = new Map();
  let promptIndex = 0;
  let seed = 0;
  const fresh = (tokens) => textOf(tokens, ++seed);

  async function step(agent, call = undefined) {
    const taken = (stepsTaken.get(agent) ?? 0) + 1;
    stepsTaken.set(agent, taken);
    const said = outputTokens - FRAMING_TOKENS.output;
    const reply = { reasoning: fresh(said / 2), text: fresh(said / 2) };
    if (call) return { ...reply, calls: [call] };
    if (taken >= steps) return reply;
    const file = `step-${++seed}.txt`;
    await codex.write(file, fresh(newTokens - FRAMING_TOKENS.input));
    return { ...reply, calls: [{ name: 'exec_command', args: { cmd: `cat ${file}`, login: false } }] };
  }

  /** The parent runs its sub-agents one after another: it starts one, waits for it and closes it. */
  function delegation({ results }) {
    const taken = stepsTaken.get('parent') ?? 0;
    if (taken >= subagents * 3) return undefined;
    if (taken % 3 === 0) return { name: 'spawn_agent', args: { message: `Subtask ${promptIndex}.${taken}.` } };
    const { agent_id: id } = JSON.parse(results.findLast(({ text }) => text.includes('"agent_id"')).text);
    return taken % 3 === 1
      ? { name: 'wait_agent', args: { targets: [id], timeout_ms: 120_000 } }
      : { name: 'close_agent', args: { target: id } };
  }

  mock.script = async (request) => {
    const isSummary = asksForSummary(request);
    const usage = { ...request.usage, output: isSummary ? SUMMARY_TOKENS : outputTokens };
    Object.assign(request, { promptIndex, isSummary });
    if (isSummary) return { text: fresh(SUMMARY_TOKENS), usage };
    const [subtask] = /^Subtask \S+$/m.exec(request.prompt) ?? [];
    return { ...(await (subtask ? step(subtask) : step('parent', delegation(request)))), usage };
  };

  const server = await codex.appServer();
  for (let thread = 0; thread < threads; thread++) {
    const id = await server.startThread();
    for (let prompt = 0; prompt < prompts; prompt++, promptIndex++) {
      stepsTaken.delete('parent');
      beforePrompt(promptIndex);
      const { status, error } = await server.turn(id, fresh(newTokens));
      assert.equal(status, 'completed', error?.message);
    }
  }
  await server.close();
  assert.deepEqual(mock.refusals, []);
}

/** The bill for the same requests, sent to a cache of their own with other waits or other lifetimes. */
function replay(requests, waitBefore, ttl = undefined) {
  const cache = new PromptCache(ttl);
  const billed = requests.map(({ body, usage: { output }, promptIndex }, index) => {
    if (promptIndex !== requests[index - 1]?.promptIndex) cache.wait(waitBefore(promptIndex));
    return { usage: { ...cache.apply(body), output } };
  });
  return billFor(billed);
}

/** Where the long waits fall changes the bill, so every rotation of them is billed and the mean is taken. */
function meanBill(requests, waits, ttl = undefined) {
  const bills = waits.map((_, shift) => replay(requests, (index) => waits[(index + shift) % waits.length], ttl));
  return bills.reduce((sum, bill) => sum + bill) / bills.length;
}

/** `startAt(mock)` gives the gateway to measure, if not this one. */
export async function measureShape(shape, startAt = (mock) => startGateway({ providers: { claude: mock } })) {
  const { waits, contextWindow = 200_000 } = shape;
  const price = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
  const mock = await startMockProvider('anthropic', { models: { 'claude-sonnet-4-6': { contextWindow, price } } });
  const gateway = await startAt(mock);
  const codex = await createCodex(gateway);
  try {
    await workThrough(codex, mock, shape, (index) => cacheOf(mock).wait(waits[index % waits.length]));
    const { requests } = mock;
    const metered = gateway.finished?.reduce((sum, { cost }) => sum + cost, 0) ?? billFor(requests);
    assert.ok(Math.abs(metered - billFor(requests)) < 1e-6, `Metered $${metered}, billed $${billFor(requests)}`);
    const dollars = (bill) => `$${bill.toFixed(2)}`;
    return {
      requests: String(requests.length),
      summaries: String(requests.filter(({ isSummary }) => isSummary).length),
      bill: dollars(meanBill(requests, waits)),
      'with the five-minute cache only': dollars(meanBill(requests, waits, '5m')),
      'floor: five-minute prices, no expiry': dollars(replay(requests, () => 0, '5m')),
    };
  } finally {
    await codex.close();
    await gateway.close();
    await mock.close();
  }
}

/** What each shape costs on Claude, at $3 per million tokens of input. */
export async function measureDay() {
  const rows = [];
  for (const [name, shape] of Object.entries(SHAPES)) rows.push({ shape: name, ...(await measureShape(shape)) });
  return rows;
}
