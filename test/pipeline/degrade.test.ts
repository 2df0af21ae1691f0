import assert from 'node:assert/strict';
import { checkModel } from '../../src/host/requests.ts';
import { RULES, rulesFor } from '../../src/pipeline/degrade/rules.ts';
import { classify } from '../../src/upstream/errors/classify.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { assistant, call, image, objectOf, png, result, TOOLS, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const THREAD = { 'thread-id': 'one' };
const SCHEMA = {
  text: { format: { type: 'json_schema', name: 'answer', schema: objectOf({ ok: { type: 'boolean' } }) } },
};
const refusing = (message, status = 400) => ({ status, body: { error: { message } } });
const pictures = (count) => Array.from({ length: count }, (_, n) => image(png(2, 2, n + 1)));
const holds = ({ raw }, picture) => raw.includes(picture.image_url.split(',')[1]);
const shownIn = (request, all) => all.flatMap((picture, n) => (holds(request, picture) ? n : []));

describe('the table of refusals', () => {
  for (const rule of RULES) {
    for (const [vendor, complaint, sample] of rule.rows) {
      it(`knows ${vendor}'s "${sample.slice(0, 60)}"`, () => {
        const error = classify(
          { name: vendor, auth: 'key' },
          refusing(sample, { quota: 429, url: 404 }[rule.kind]),
          [],
        );
        assert.deepEqual([complaint.test(sample), rulesFor(error).includes(rule)], [true, true]);
      });
    }
  }
});

describe('giving up the least', () => {
  const rig = useRig();

  it('keeps the newest image where only one may be sent', async () => {
    const { mock, gateway } = await rig.start('chat');
    const all = pictures(3);
    mock.script = ({ images }) => (images.length > 1 ? refusing('At most 1 image(s) may be provided') : 'Fine');
    await gateway.ask([user('Look', all[0], all[1])], {}, THREAD);
    await gateway.ask([user('Look', all[0], all[1]), assistant('Fine'), user(all[2])], {}, THREAD);
    assert.deepEqual(
      mock.requests.map((request) => shownIn(request, all)),
      [[0, 1], [1], [2]],
    );
    assert.match(mock.last.text, /image left out/);
    assert.match(gateway.finished[0].notices.join(), /newest images/);
  });

  for (const [count, bad] of [
    [2, [0]],
    [2, [1]],
    [2, [0, 1]],
    [20, [4]],
    [9, [1, 8]],
  ]) {
    it(`leaves out only image ${bad} of ${count}, says so, and knows it again without the memo`, async () => {
      const { mock, gateway } = await rig.start('anthropic');
      const all = pictures(count);
      mock.script = (request) =>
        bad.some((n) => holds(request, all[n])) ? refusing('Could not process image') : 'Fine';
      await gateway.ask([user('Look', ...all)], {}, THREAD);
      const sent = mock.requests.length;
      await gateway.ask([user('Look again', ...all)], {}, THREAD);
      const good = [...all.keys()].filter((n) => !bad.includes(n));
      assert.deepEqual([shownIn(mock.last, all), mock.requests.length], [good, sent + 1]);
      assert.equal(mock.last.text.match(/provider refused the next image/g).length, bad.length);
      assert.deepEqual(gateway.finished[0].notices, ['An image that the provider refused was left out.']);
    });
  }

  for (const complaint of ["Invalid schema for function 'draw': 'image' is not valid", "Unknown property 'image'"]) {
    it(`gives nothing up for "${complaint}"`, async () => {
      const { mock, gateway } = await rig.start('chat', { script: refusing(complaint) });
      const { error } = await gateway.attempt([user('Look', image())], {}, THREAD);
      assert.ok(error.message.includes(complaint));
      mock.script = 'Fine';
      await gateway.ask([user('Look', image())], {}, THREAD);
      assert.deepEqual([mock.last.images.length, gateway.finished[0].notices], [1, undefined]);
    });
  }

  it('asks only once whether a model takes images at all', async () => {
    const { mock, gateway } = await rig.start('chat');
    mock.script = ({ images }) => (images.length > 0 ? refusing('image input is not supported', 500) : 'Fine');
    for (const picture of pictures(2)) await gateway.ask([user('Look', picture)], {}, THREAD);
    assert.equal(mock.requests.length, 3);
  });

  const effortOf = ({ body }) => body.reasoning_effort ?? body.reasoning?.effort;
  const notMedium = (complaint) => (request) => (effortOf(request) === 'medium' ? refusing(complaint) : 'Fine');
  for (const dialect of ['chat', 'responses']) {
    for (const complaint of [
      '`medium` is not supported; use low, high or max',
      "Invalid reasoning effort: 'medium'",
      `invalid reasoning value: 'medium' (must be "high", "low", or "none")`,
      'level "medium" not supported, valid levels: low, high',
      `reasoning_effort: Input should be 'low' or 'high', 'input': 'medium'`,
    ]) {
      it(`on ${dialect} uses the nearest effort after "${complaint}", and still the others`, async () => {
        const { mock, gateway } = await rig.start(dialect, { models: ['acme-1'], script: notMedium(complaint) });
        for (const effort of ['medium', 'low', 'medium']) await gateway.ask('Go', { reasoning: { effort } }, THREAD);
        assert.deepEqual(mock.requests.map(effortOf), ['medium', 'high', 'low', 'high']);
      });
    }

    it(`on ${dialect} treats the user's own effort alike in a turn and in the check`, async () => {
      const { mock, gateway } = await rig.start(dialect, { models: { 'acme-1': { effort: 'medium' } } });
      const calls = [{ name: 'ping', args: { word: 'hello' } }];
      const refuse = notMedium('`medium` is not supported; use low, high or max');
      mock.script = refuse;
      await gateway.ask();
      mock.script = (request) => (refuse(request) === 'Fine' ? { calls } : refuse(request));
      await checkModel(gateway.access, gateway.registry.route({ slug: 'acme/acme-1' }).target);
      assert.deepEqual(mock.requests.map(effortOf), ['medium', 'high', 'medium', 'high']);
    });

    it(`on ${dialect} sends no effort to a model that takes none`, async () => {
      const { mock, gateway } = await rig.start(dialect, { models: { 'acme-1': { effort: 'high' } } });
      mock.script = (request) => (effortOf(request) ? refusing("Unsupported parameter: 'reasoning_effort'") : 'Fine');
      await gateway.ask();
      assert.deepEqual(mock.requests.map(effortOf), ['high', undefined]);
    });
  }

  for (const dialect of DIALECTS) {
    it(`on ${dialect} asks for JSON in the prompt when a schema is refused`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      mock.script = ({ raw }) =>
        /json_schema|json_object|responseJsonSchema/.test(raw)
          ? refusing('`json_schema` is not supported')
          : '{"ok":true}';
      await gateway.ask('Go', { ...SCHEMA, tools: [] });
      assert.match(mock.last.text, /JSON Schema.*"ok"/s);
    });
  }

  it('meets one complaint after another, and remembers them all', async () => {
    const { mock, gateway } = await rig.start('responses');
    mock.script = ({ body }) => {
      if (body.prompt_cache_key) return refusing("Unknown parameter: 'prompt_cache_key'.");
      if (body.reasoning.summary)
        return refusing('Your organization must be verified to generate reasoning summaries.');
      return body.tools.every(({ type }) => type === 'function')
        ? 'Fine'
        : refusing("'type' of tool must be 'function'");
    };
    const ask = () => gateway.ask('Go', { tools: [...TOOLS, { type: 'web_search' }] }, THREAD);
    await ask();
    assert.deepEqual([mock.requests.length, mock.last.body.reasoning], [5, { effort: 'medium' }]);
    await ask();
    assert.equal(mock.requests.length, 6);
  });

  it('leaves out each field that a strict server names, but none that the request needs', async () => {
    const { mock, gateway } = await rig.start('responses', { strict: false });
    const fields = { access_programs: {}, parallel_tool_calls: true, service_tier: 'flex' };
    mock.script = ({ body }) => {
      const name = Object.keys(fields).find((field) => field in body);
      return name ? refusing(`Unknown parameter \`${name}\` for this model with tools`) : 'Fine';
    };
    await gateway.ask('Go', { ...fields, tools: TOOLS });
    assert.deepEqual([mock.requests.length, mock.last.tools.length], [4, mock.requests[0].tools.length]);
  });

  it('lowers the limit on output to the one that the provider names', async () => {
    const { mock, gateway } = await rig.start('anthropic', { models: ['acme-1'] });
    mock.script = ({ body }) => (body.max_tokens > 8192 ? refusing('max_tokens: 32000 > 8192, the maximum') : 'Fine');
    for (const prompt of ['Go', 'On']) await gateway.ask(prompt, {}, THREAD);
    assert.deepEqual(
      mock.requests.map(({ body }) => body.max_tokens),
      [32_000, 8192, 8192],
    );
  });

  it('uses the other name for that limit where the provider asks for it', async () => {
    const { mock, gateway } = await rig.start('chat', {
      strict: false,
      models: { 'acme-1': { maxOutputTokens: 5000 } },
    });
    mock.script = ({ body }) => (body.max_tokens ? refusing("Use 'max_completion_tokens' instead.") : 'Fine');
    await gateway.ask();
    assert.equal(mock.last.body.max_completion_tokens, 5000);
  });

  it('knows refused reasoning again without the memo, and keeps what came later', async () => {
    const { mock, gateway } = await rig.start('anthropic');
    mock.script = { reasoning: 'Hm.', text: 'Done' };
    const first = (await gateway.ask('Go', {}, THREAD)).items;
    mock.reply(refusing('Invalid `signature` in `thinking` block'));
    const second = (await gateway.ask([user('Go'), ...first, user('On')], {}, THREAD)).items;
    await gateway.ask([user('Go'), ...first, user('On!'), ...second, user('More')], {}, THREAD);
    assert.deepEqual([mock.last.raw.toString().match(/"signature"/g).length, mock.requests.length], [1, 4]);
  });
});

describe('a nudge', () => {
  const rig = useRig();
  const work = [user('Go'), call('c1'), result('c1')];

  for (const [when, input, replies] of [
    ['after an empty reply', work, [{ text: '' }]],
    ['after a broken one', [...work, assistant('Half')], []],
  ]) {
    it(`${when} stays in the thread, even over a restart`, async () => {
      const { mock, gateway } = await rig.start('chat');
      for (const _reply of mock.reply(...replies).queue.slice()) await gateway.attempt(input, {}, THREAD);
      const { items } = await gateway.ask(input, {}, THREAD);
      const nudged = mock.last.body.messages;
      await gateway.restart();
      await gateway.ask([...input, ...items, user('More')], {}, THREAD);
      assert.equal(nudged.at(-1).content, 'Continue.');
      assert.deepEqual(mock.last.body.messages.slice(0, nudged.length), nudged);
    });
  }
});
