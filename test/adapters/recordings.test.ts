import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { everyByte, randomSplits } from '../support/mocks/splits.ts';
import { functionTool, resultsFor, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { dataFiles, dataPath, describeWithData, readData, readJsonData } from '../support/shared-data.ts';

const FOLDERS = {
  'openai-chat': 'chat',
  'openai-responses': 'responses',
  azure: 'azure',
  anthropic: 'anthropic',
  google: 'google',
};
const SMALL_BYTES = 5000;

/** Each recorded error's status, its kind, the code that Codex is sent, and words of the provider's that must be shown. */
const ERRORS = {
  'anthropic-error-400-context': [400, 'context', 'context_length_exceeded'],
  'anthropic-error-400-effort': [400, 'rejected', 'invalid_prompt', /effort level 'xhigh'/],
  'azure-error-429': [429, 'rate_limit', 'rate_limit_exceeded', /exceeded rate limit/],
  'chatgpt-error-401': [401, 'auth', 'invalid_prompt', /authentication token/],
  'deepseek-error-400-context': [400, 'context', 'context_length_exceeded'],
  'gemini-error-400-bad-key': [400, 'auth', 'invalid_prompt', /API key not valid/],
  'gemini-error-429-quota': [429, 'rate_limit', 'rate_limit_exceeded', /try again in 4[89]/i],
  'llamacpp-error-400-context': [400, 'context', 'context_length_exceeded'],
  'mistral-error-400-model': [400, 'model', 'invalid_prompt', /Invalid model/],
  'ollama-cloud-error-400-context': [400, 'context', 'context_length_exceeded'],
  'openai-error-400-context': [400, 'context', 'context_length_exceeded'],
  'openai-error-400-orphan-reasoning': [400, 'rejected', 'invalid_prompt', /required following item/],
  'openrouter-error-429-upstream': [429, 'rate_limit', 'rate_limit_exceeded', /temporarily rate-limited upstream/],
  'xai-error-400-bad-key': [400, 'auth', 'invalid_prompt', /Incorrect API key/],
};

const isCutOff = (call) => typeof call.arguments === 'string';
// The gateway may part blocks with blank lines, which the expected results join without any.
const squeezed = (text) => text.replace(/\s+/g, '');

function signaturesIn(stream, dialect) {
  // A Responses item is encrypted anew each time it is shown, and Codex keeps the one that is done.
  const isResponses = dialect === 'responses' || dialect === 'azure';
  const lines = stream.split('\n').filter((line) => !isResponses || line.includes('response.output_item.done'));
  const fields = /"(?:signature|thoughtSignature|encrypted_content|data)": ?"([^"]+)"/g;
  return [...lines.join('\n').matchAll(fields)].map(([, value]) => JSON.parse(`"${value}"`));
}

function assertResult(reply, expected, raw) {
  // Whole calls run, and the model is told of a cut one beside them.
  const isAllCut = expected.toolCalls.length > 0 && expected.toolCalls.every(isCutOff);
  const ending =
    { completed: isAllCut ? 'failed' : 'completed', max_tokens: 'incomplete' }[expected.finish] ?? 'failed';
  assert.equal(reply.ending, ending, reply.error?.message);

  const calls = reply.calls
    .filter(({ type }) => type === 'function_call')
    .map((call) => ({ name: call.name, arguments: JSON.parse(call.arguments) }));
  const whole = expected.toolCalls.filter((call) => !isCutOff(call));
  assert.deepEqual(calls, whole);

  // A model whose call the server could not parse is asked again, and here it repeats itself.
  if (raw.includes('tool_use_failed')) assert.equal(reply.streamedText, expected.text.repeat(4));
  else if (expected.finish === 'refused') {
    assert.equal(reply.error.code, 'invalid_prompt');
    assert.ok(`${reply.text} ${reply.error.message}`.includes(expected.text), 'the refusal is shown');
  } else {
    // Half a message is shown but not kept, and white space alone is no message.
    assert.equal(
      ending === 'failed' ? reply.streamedText : reply.text,
      expected.text.trim() || reply.text ? expected.text : '',
    );
  }
  // The expected results leave out reasoning that came only in `reasoning_details`.
  if (ending === 'failed' || (!expected.reasoning && raw.includes('reasoning_details'))) return;
  assert.equal(squeezed(reply.reasoning), squeezed(expected.reasoning));
}

function assertUsage({ input, cached, output }, expected) {
  // One vendor reports more cached tokens than input.
  assert.deepEqual({ input, cached: Math.min(cached, input), output }, expected);
}

const pauses = (raw) => raw.includes('"pause_turn"');

async function replay({ mock, gateway }, raw, expected, splits = []) {
  const names = new Set(expected.toolCalls.map(({ name }) => name));
  const tools = [...names].map((name) => functionTool(name, { type: 'object' }));
  mock.queue.length = 0;
  mock.reply({ raw, splits });
  if (pauses(raw)) mock.reply({ text: 'Continued.', usage: { input: 0, output: 0 } });
  // A step that asks again is given the same answer.
  mock.script = { raw, splits };
  const reply = await gateway.attempt('Go', { tools: [...tools, { type: 'web_search', external_web_access: true }] });
  assertResult(reply, pauses(raw) ? { ...expected, text: `${expected.text}Continued.` } : expected, raw);
  assert.deepEqual(mock.queue, []);
  if (reply.ending === 'failed' || !expected.usage) return;
  assertUsage(gateway.finished.at(-1).usage, expected.usage);
  // A provider's own tools inflate its input count, which Codex would take for the size of the context.
  if (reply.items.some(({ type }) => type === 'web_search_call') || raw.includes('server_tool_use')) return;
  const { input_tokens: input, input_tokens_details: details, output_tokens: output } = reply.usage;
  assertUsage({ input, cached: details.cached_tokens, output }, expected.usage);
}

describeWithData('recordings/wide.tar.xz')('the wide set of recorded streams', () => {
  const rig = useRig();
  let unpacked;
  before(async () => {
    unpacked = await mkdtemp(join(tmpdir(), 'switchboard-wide-'));
    await promisify(execFile)('tar', ['-xJf', dataPath('recordings/wide.tar.xz'), '-C', unpacked]);
  });
  after(() => rm(unpacked, { recursive: true }));

  for (const [folder, dialect] of Object.entries(FOLDERS)) {
    it(`arrives unchanged from ${folder}`, async () => {
      const started = await rig.start(dialect, { strict: false });
      const read = (file) => readFile(join(unpacked, 'wide', folder, file));
      const files = (await readdir(join(unpacked, 'wide', folder))).filter((file) => file.endsWith('.sse'));
      const faults = [];
      for (const file of files) {
        const expected = JSON.parse(await read(file.replace(/sse$/, 'expected.json')));
        await replay(started, await read(file), expected).catch(({ message }) => faults.push(`${file}: ${message}`));
      }
      assert.ok(files.length > 0);
      assert.deepEqual(faults, []);
    }).timeout(180_000);
  }
});

describeWithData('recordings')('recorded provider traffic', () => {
  const rig = useRig();

  for (const [folder, dialect] of Object.entries(FOLDERS)) {
    for (const file of dataFiles(`recordings/${folder}`, /\.sse$/)) {
      it(`${file} gives its expected result however its bytes are split`, async () => {
        const raw = readData(`recordings/${folder}/${file}`);
        const expected = readJsonData(`recordings/${folder}/${file.replace(/sse$/, 'expected.json')}`);
        // A paused turn returns with the recording's signatures, which the mock did not mint.
        const { mock, gateway } = await rig.start(dialect, { strict: !pauses(raw) });
        const splittings = [[], randomSplits(raw.length, 1), randomSplits(raw.length, 2, 200)];
        if (raw.length <= SMALL_BYTES) splittings.push(everyByte(raw.length));

        for (const splits of splittings) await replay({ mock, gateway }, raw, expected, splits);
      });
    }

    it(`${folder} gets back the signatures of each of its recorded streams`, async () => {
      const { mock, gateway } = await rig.start(dialect, { strict: false });
      const tools = [{ type: 'web_search', external_web_access: true }];
      let checked = 0;
      for (const file of dataFiles(`recordings/${folder}`, /\.sse$/)) {
        const raw = readData(`recordings/${folder}/${file}`);
        mock.reply({ raw });
        const { ending, items } = await gateway.attempt('Go', { tools });
        if (ending !== 'completed') continue;
        await gateway.ask([user('Go'), ...items, ...resultsFor(items), user('On')], { tools });
        for (const signature of signaturesIn(raw.toString(), dialect)) {
          assert.ok(mock.last.raw.includes(signature), `${file}: ${signature.slice(0, 30)}`);
          checked++;
        }
      }
      assert.ok(checked > 0);
    });

    for (const file of dataFiles(`recordings/${folder}`, /-error-\d+.*\.json$/)) {
      it(`${file} is classified rightly`, async () => {
        const [status, kind, code, words = /./] = ERRORS[file.replace('.json', '')];
        const { mock, gateway } = await rig.start(dialect);
        mock.script = { status, body: readData(`recordings/${folder}/${file}`) };
        const { error } = await gateway.attempt();
        assert.deepEqual([gateway.finished.at(-1).error.kind, error.code], [kind, code]);
        assert.match(error.message, words);
        assert.equal(mock.requests.length, 1);
      });
    }
  }
});
