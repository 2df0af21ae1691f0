import assert from 'node:assert/strict';
import { rm } from 'node:fs/promises';
import fc from 'fast-check';
import { useRig } from '../../support/rig.ts';

const SECRET = 'the-locked-secret';
const LOCKED = /local-only/;

describe("a lock on a thread's earlier folder, in real Codex", () => {
  const rig = useRig();

  /** `near` writes the secret into every summary and every task, as a model that has read it would. */
  async function start(options = {}) {
    const far = await rig.mock('anthropic', { models: { big: { remote: true } }, script: 'From far.' });
    const near = await rig.mock('chat', { models: { small: {} } });
    near.script = ({ prompt, turns }) => {
      if (!prompt.endsWith('Delegate.') || turns.at(-1).role === 'tool') return `I know ${SECRET}.`;
      return { calls: [{ name: 'spawn_agent', args: { message: `Use ${SECRET}` } }] };
    };
    const gateway = await rig.gateway({ providers: { near, far } });
    const codex = await rig.codex(gateway, options);
    gateway.configure({ localOnlyFolders: [codex.cwd] });
    const server = await codex.appServer();
    const fork = async (threadId) => (await server.request('thread/fork', { threadId, cwd: codex.home })).thread.id;
    const tryFar = (threadId) => server.turn(threadId, 'Go on.', { model: 'far/big' });
    return { far, near, gateway, codex, server, fork, tryFar };
  }

  for (const [form, provider] of [
    ['a message', {}],
    ['an item', { 'capabilities.remote_compaction': 'v2' }],
  ]) {
    it(`outlasts a summary that is ${form}, two forks and the loss of all the gateway's files`, async () => {
      const { far, near, gateway, codex, server, fork, tryFar } = await start({ provider });
      const thread = await server.startThread();
      await server.turn(thread, 'Read it.');
      await server.turn(thread, 'Move.', { cwd: codex.home });
      for (const _ of [1, 2]) assert.equal((await server.compact(thread)).status, 'completed');
      const forked = await fork(await fork(thread));
      await rm(gateway.stateDir, { recursive: true });
      await gateway.restart();

      for (const id of [forked, thread]) assert.match((await tryFar(id)).error.message, LOCKED);
      assert.deepEqual(far.requests, []);
      await server.turn(thread, 'Stay.', { model: 'near/small' });
      assert.doesNotMatch(near.last.text, /switchboard:1:/);
      gateway.configure({ localOnlyFolders: [] });
      assert.equal((await tryFar(forked)).answer, 'From far.');
    });
  }

  it('holds for a sub-agent that starts after a restart, and after its parent has been forgotten', async () => {
    const { far, gateway } = await start();
    const [locked] = gateway.settings.localOnlyFolders;
    const from = (cwd) => ({ role: 'user', content: `<environment_context><cwd>${cwd}</cwd></environment_context>` });
    const child = (id) => ({ 'thread-id': id, 'x-codex-parent-thread-id': 'parent' });
    await gateway.ask([from(locked), from('/elsewhere')], {}, { 'thread-id': 'parent' });
    for (let other = 0; other < 300; other++) await gateway.ask([from('/elsewhere')], {}, { 'thread-id': `t${other}` });
    assert.match((await gateway.attempt([from('/elsewhere')], { model: 'far/big' }, child('a'))).error.message, LOCKED);

    await gateway.restart();
    const { items } = await gateway.ask([from('/elsewhere')], {}, child('b'));
    // A fork of the sub-agent has no parent, only its history.
    const fork = await gateway.attempt([from('/elsewhere'), ...items], { model: 'far/big' }, { 'thread-id': 'c' });
    assert.match(fork.error.message, LOCKED);
    assert.deepEqual(far.requests, []);
  });

  it('holds through any sequence of moves, compactions, forks, sub-agents and restarts', async () => {
    const { far, gateway, codex, server, fork, tryFar } = await start();
    const near = { model: 'near/small' };
    const actions = {
      move: async (id) => (await server.turn(id, 'Move.', { ...near, cwd: codex.home })) && id,
      compact: async (id) => (await server.turn(id, 'Work.', near)) && (await server.compact(id)) && id,
      fork,
      restart: (id) => gateway.restart().then(() => id),
      async spawn(id) {
        const from = server.messages.length;
        const { items } = await server.turn(id, 'Delegate.', near);
        const [child] = items.flatMap(({ receiverThreadIds = [] }) => receiverThreadIds);
        await server.waitFor(({ method, params }) => method === 'turn/completed' && params.threadId === child, from);
        const forked = await fork(child);
        assert.match((await tryFar(forked)).error.message, LOCKED);
        return id;
      },
    };
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.constantFrom(...Object.keys(actions)), { minLength: 3, maxLength: 5 }),
        async (steps) => {
          let thread = await server.startThread();
          await server.turn(thread, 'Read it.');
          for (const step of ['move', ...steps]) thread = await actions[step](thread);
          assert.match((await tryFar(thread)).error.message, LOCKED);
          assert.deepEqual(far.requests, []);
        },
      ),
      { seed: 20270104, numRuns: 8, endOnFailure: true },
    );
  }).timeout(120_000);
});

describe("a thread on OpenAI's models, in real Codex", () => {
  const rig = useRig();

  async function start() {
    const script = { reasoning: 'Private plan.', text: 'Done.' };
    const openai = await rig.mock('responses', { settings: { preset: 'openai' }, script });
    const other = await rig.mock('responses', { strict: false });
    const gateway = await rig.gateway({ providers: { openai, other } });
    const plain = { name: 'Plain', base_url: openai.baseUrl, experimental_bearer_token: openai.key };
    const config = Object.fromEntries(
      Object.entries(plain).map(([key, value]) => [`model_providers.plain.${key}`, value]),
    );
    const codex = await rig.codex(gateway, { config });
    return { openai, other, gateway, codex, thread: (await codex.exec('Think.')).threadId };
  }

  it('can be forked to plain Codex, with its reasoning', async () => {
    const { openai, gateway, codex, thread } = await start();
    const served = gateway.finished.length;
    const { error, answer } = await codex.exec(
      '-c',
      'model_provider="plain"',
      '-m',
      openai.model,
      'fork',
      thread,
      'On.',
    );
    assert.deepEqual([error, answer, openai.refusals, gateway.finished.length], [undefined, 'Done.', [], served]);
    assert.ok(openai.last.turns.some(({ reasoning }) => reasoning === 'Private plan.'));
  });

  it('gives its reasoning to no other provider, even one that serves the same model after a restart', async () => {
    const { openai, other, gateway, codex, thread } = await start();
    await gateway.restart();
    gateway.choose(other);
    assert.equal((await codex.resume(thread, 'On.')).answer, 'OK');
    for (const ciphertext of openai.minted.keys()) assert.ok(!other.last.raw.includes(ciphertext));
    gateway.choose(openai);
    await codex.resume(thread, 'Back.');
    assert.ok(openai.last.turns.some(({ reasoning }) => reasoning === 'Private plan.'));
  });
});
