import assert from 'node:assert/strict';
import {
  activitiesOf,
  assertAppendOnly,
  ClientThread,
  ENDLESS,
  SHELL_CALL,
  startHelped,
  textOnly,
} from '../support/helper-model.ts';
import { until } from '../support/loopback.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { codexRequest, image, png, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const picture = (shade) => image(png(2, 2, shade));
const descriptionsIn = ({ last }) => last.text.match(/Picture \d+|\[image\]/g);

describe('vision through the helper', () => {
  const rig = useRig();
  let main;
  let helper;
  let gateway;
  let thread;
  async function start(mainKind = textOnly('chat'), helperKind = ['anthropic'], options = {}) {
    ({ main, helper, gateway } = await startHelped(rig, mainKind, helperKind, options));
    // As with a real model, no two descriptions are alike.
    helper.script = () => `Picture ${helper.requests.length}`;
    thread = new ClientThread(gateway);
  }

  for (const dialect of DIALECTS) {
    it(`describes the user's and a tool's images to ${dialect} once, in the same bytes ever after`, async () => {
      await start(textOnly(dialect));
      main.reply({ reasoning: 'Look.', calls: [SHELL_CALL] });
      await thread.ask('What is this?', picture(1));
      thread.items.at(-1).output = [picture(2)];
      await thread.ask();
      await gateway.restart();
      await thread.ask('And again', picture(1));
      gateway.configure({ helperModel: '' });
      await thread.ask('Thanks');
      assert.deepEqual([descriptionsIn(main), main.last.images], [['Picture 1', 'Picture 2', 'Picture 1'], []]);
      assert.equal(helper.requests.length, 2);
      assertAppendOnly(main);
    });
  }

  for (const dialect of [...DIALECTS, 'chatgpt']) {
    it(`takes ${dialect} as the helper, which gets the image alone and has its usage reported`, async () => {
      await start(undefined, [dialect]);
      const login = dialect === 'chatgpt' && { authorization: `Bearer ${helper.key}`, 'chatgpt-account-id': 'a' };
      await gateway.ask([user('A private matter', picture(1))], {}, { ...login });
      assert.deepEqual(descriptionsIn(main), ['Picture 1']);
      assert.equal(helper.last.images[0].base64, png(2, 2, 1).toString('base64'));
      assert.doesNotMatch(String(helper.last.raw), /private|You write code/);
      const [{ slug, usage }] = activitiesOf(gateway, 'vision');
      assert.deepEqual([slug, usage.output], [`helper/${helper.model}`, 20]);
    });
  }

  it('gives a model that can see the image itself', async () => {
    await start();
    await thread.ask(picture(1));
    gateway.choose(helper);
    await thread.ask(picture(2));
    assert.deepEqual([helper.last.images.length, activitiesOf(gateway, 'vision').length], [2, 1]);
  });

  it('sends a marker when no helper sees', async () => {
    await start();
    const modalities = async () =>
      (await gateway.send('GET', '/models')).json.models.slice(0, 2).map((entry) => entry.input_modalities.join());
    assert.deepEqual(await modalities(), ['text,image', 'text,image']);
    for (const helperModel of ['', `main/${main.model}`]) {
      gateway.configure({ helperModel });
      assert.deepEqual(await modalities(), ['text,image', 'text,image']);
      await gateway.ask([user(picture(1))]);
      assert.deepEqual([descriptionsIn(main), activitiesOf(gateway, 'vision')], [['[image]'], []]);
      assert.match(gateway.finished.at(-1).notices.join(), /marker/);
    }
  });

  it('keeps the description of a turn that failed, even over a restart', async () => {
    await start();
    main.reply({ error: 'overloaded' });
    assert.equal((await thread.attempt(picture(1))).ending, 'failed');
    await gateway.restart();
    await thread.ask();
    assert.deepEqual([helper.requests.length, main.last.raw], [1, main.requests[0].raw]);
  });

  it('keeps the description of a reply that broke off', async () => {
    await start();
    main.reply({ text: 'Half', edit: (frames) => frames.slice(0, 2) });
    assert.deepEqual((await thread.attempt(picture(1))).items, []);
    await thread.ask();
    await gateway.restart();
    await thread.ask('Thanks');
    assert.deepEqual([helper.requests.length, descriptionsIn(main)], [1, ['Picture 1']]);
  });

  it('keeps descriptions through a compaction, whenever the gateway restarts', async () => {
    await start();
    await thread.ask(picture(1));
    await gateway.restart();
    const { items } = await gateway.ask([...thread.items, { type: 'compaction_trigger' }]);
    assert.deepEqual([items.map(({ type }) => type), descriptionsIn(main)], [['compaction'], ['Picture 1']]);
    await gateway.ask([user(picture(1)), user('A summary in words')]);
    await gateway.restart();
    await gateway.ask([user(picture(1)), ...items]);
    assert.deepEqual([helper.requests.length, descriptionsIn(main)], [1, ['Picture 1']]);
  });

  it('describes an image once for threads that send it together, and each keeps the description', async () => {
    await start();
    const threads = [thread, new ClientThread(gateway), new ClientThread(gateway)];
    const allWaiting = () => gateway.activities.filter(({ purpose }) => purpose === 'turn').length === threads.length;
    helper.reply(() => until(allWaiting).then(() => 'Picture 1'));
    await Promise.all(threads.map((each) => each.ask(picture(1), picture(1))));
    await gateway.restart();
    for (const each of threads) await each.ask('Thanks');
    assert.deepEqual([helper.requests.length, descriptionsIn(main)], [1, ['Picture 1', 'Picture 1']]);
  });

  it('ends with a cancelled turn, and a thread that waited for the same image takes over', async () => {
    await start();
    helper.reply(ENDLESS);
    const outgoing = gateway.open('POST', '/responses').on('error', () => {});
    outgoing.end(JSON.stringify(codexRequest([user(picture(1))])));
    await until(() => helper.last);
    const waiting = thread.ask(picture(1));
    await until(() => gateway.activities.length === 3);
    outgoing.destroy();
    await waiting;
    await until(() => helper.requests[0].closed);
    assert.deepEqual([main.requests.length, descriptionsIn(main)], [1, ['Picture 2']]);
  });

  for (const [kind, failure] of Object.entries({ auth: { error: 'auth' }, timeout: ENDLESS })) {
    it(`sends markers after the helper's ${kind} error, and does not wait for it again`, async () => {
      await start(undefined, undefined, { silenceLimitMs: () => 1500 });
      helper.script = failure;
      await thread.ask(...Array.from({ length: 12 }, (_, shade) => picture(shade)));
      await thread.ask('Thanks');
      assert.deepEqual(descriptionsIn(main), Array(12).fill('[image]'));
      assert.deepEqual(
        activitiesOf(gateway, 'vision').map(({ error }) => error?.kind),
        Array(4).fill(kind),
      );
      assertAppendOnly(main);
    });
  }

  it('tries at once with another helper, and goes on past one refused image', async () => {
    await start();
    helper.reply({ text: '', finish: 'refusal' });
    await thread.ask(...Array.from({ length: 6 }, (_, shade) => picture(shade)));
    assert.equal(descriptionsIn(main).filter((text) => text === '[image]').length, 1);
    gateway.configure({ helperModel: 'helper/claude-haiku-4-5' });
    await thread.ask('Again');
    assert.deepEqual([descriptionsIn(main).includes('[image]'), helper.requests.length], [false, 7]);
  });

  it('does not have the helper describe an image that it cannot be sent', async () => {
    await start(undefined, ['google']);
    await thread.ask(image(Buffer.from('GIF89a\x01\0\x01\0\0\0\0;'), 'image/gif'));
    assert.deepEqual([descriptionsIn(main), helper.requests], [['[image]'], []]);
  });

  it('caps a description', async () => {
    await start();
    helper.reply('word '.repeat(100_000));
    await thread.ask(picture(1));
    assert.ok(main.last.prompt.length < 6200 && main.last.prompt.endsWith('[cut short]'));
  });

  for (const dialect of ['chat', 'responses']) {
    it(`steps in when a ${dialect} model turns out to refuse images`, async () => {
      await start([dialect]);
      main.models[main.model].images = false;
      await thread.ask(picture(1));
      await thread.ask('Thanks');
      assert.equal(main.refusals.length, 1);
      await gateway.restart();
      await thread.ask('Again');
      assert.deepEqual([descriptionsIn(main), helper.requests.length], [['Picture 1'], 1]);
    });
  }
});
