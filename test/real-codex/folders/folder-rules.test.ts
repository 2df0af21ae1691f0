import assert from 'node:assert/strict';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { createRepository, git } from '../../support/codex/git.ts';
import { until } from '../../support/loopback.ts';
import { useRig } from '../../support/rig.ts';

describe('the reach of pins and locks in real Codex', () => {
  const rig = useRig();

  /** `far` is the status-bar choice and counts as remote. */
  async function start(config = {}) {
    const far = await rig.mock('anthropic', { models: { big: { remote: true } }, script: 'From far.' });
    const near = await rig.mock('chat', { models: ['small', 'tiny'], script: 'From near.' });
    const gateway = await rig.gateway({ providers: { far, near } });
    return { far, near, gateway, codex: await rig.codex(gateway, { config }) };
  }
  const pin = (folder) => ({ pinnedFolders: { [folder]: 'near/small' } });

  it('covers `codex --worktree`', async () => {
    const { far, gateway, codex } = await start();
    createRepository(codex.cwd);
    gateway.configure({ ...pin(codex.cwd), localOnlyFolders: [codex.cwd] });
    assert.equal((await codex.exec('--worktree', 'Hello.')).answer, 'From near.');
    assert.match((await codex.exec('--worktree', '-m', 'far/big', 'Hello.')).error, /project is local-only/);
    assert.deepEqual(far.requests, []);
  });

  it('covers a thread whose worktree was deleted before the rule was made', async () => {
    const { far, gateway, codex } = await start();
    const tree = join(codex.root, 'tree');
    git(createRepository(codex.cwd), 'worktree', 'add', tree);
    const server = await codex.appServer();
    const threadId = await server.startThread({ cwd: tree });
    gateway.configure({ model: 'near/tiny' });
    await server.turn(threadId, 'Hello.');
    git(codex.cwd, 'worktree', 'remove', tree);
    await gateway.restart();
    gateway.configure({ model: 'far/big', ...pin(codex.cwd) });
    assert.equal((await server.turn(threadId, 'Again.', { cwd: codex.home })).answer, 'From near.');
    gateway.configure({ pinnedFolders: {}, localOnlyFolders: [codex.cwd] });
    assert.match((await server.turn(threadId, 'Again.')).error.message, /local-only/);
    assert.deepEqual(far.requests, []);
  });

  it('locks a thread in the parent of a locked folder, or given that parent', async () => {
    const { far, gateway, codex } = await start();
    const secret = join(codex.cwd, 'cost$A');
    await mkdir(secret);
    gateway.configure({ localOnlyFolders: [secret] });
    assert.ok((await codex.exec('Hello.')).error.includes(`${secret} is local-only`));
    const given = await codex.exec('-C', codex.home, '--add-dir', codex.cwd, '-s', 'workspace-write', 'Hello.');
    assert.match(given.error, /local-only/);
    assert.deepEqual(far.requests, []);
    assert.equal((await codex.exec('-C', codex.home, 'Hello.')).answer, 'From far.');
  });

  it('keeps a thread on its pin after it moves, or when it is given the folder', async () => {
    const { far, gateway, codex } = await start();
    gateway.configure(pin(codex.cwd));
    const server = await codex.appServer();
    const threadId = await server.startThread();
    await server.turn(threadId, 'Hello.');
    assert.equal((await server.turn(threadId, 'Again.', { cwd: codex.home })).answer, 'From near.');
    await server.compact(threadId);
    await gateway.restart();
    assert.equal((await server.turn(threadId, 'Once more.')).answer, 'From near.');
    const given = await codex.exec('-C', codex.home, '--add-dir', codex.cwd, '-s', 'workspace-write', 'Hello.');
    assert.equal(given.answer, 'From near.');
    assert.deepEqual(far.requests, []);
  });

  it('sends sub-agents and reviews to the models of their roles, outside pins', async () => {
    const { far, near, gateway, codex } = await start();
    gateway.configure({ roleModels: { subagent: 'near/tiny', review: 'near/small' } });
    far.reply({ calls: [{ name: 'spawn_agent', args: { message: 'Count the files.' } }] }, ({ results }) => ({
      calls: [{ name: 'wait_agent', args: { targets: [JSON.parse(results[0].text).agent_id] } }],
    }));
    assert.equal((await codex.exec('Delegate.')).answer, 'From far.');
    await codex.exec('review', 'Look for faults.');
    gateway.configure({ pinnedFolders: { [codex.cwd]: 'far/big' } });
    await codex.exec('review', 'Look for faults.');
    assert.deepEqual(
      near.requests.map(({ model }) => model),
      ['tiny', 'small'],
    );
    assert.equal(far.requests.length, 4);
  });

  for (const [choice, heard] of [
    ['far/big', []],
    ['near/tiny', ['Words of a free folder']],
  ]) {
    it(`keeps a pinned thread out of the memory jobs on ${choice}`, async () => {
      const { far, near, gateway, codex } = await start({ 'features.memories': true });
      gateway.configure({ model: choice, ...pin(codex.cwd) });
      const first = await codex.appServer();
      await first.turn(await first.startThread(), 'Words of a pinned folder');
      await first.turn(await first.startThread({ cwd: codex.home }), 'Words of a free folder');
      await first.close();

      // Codex remembers only threads that have been idle for hours.
      const state = (await readdir(codex.codexHome)).find((name) => /^state_\d+\.sqlite$/.test(name));
      const database = new DatabaseSync(join(codex.codexHome, state));
      database.exec('UPDATE threads SET updated_at = updated_at - 86400, updated_at_ms = updated_at_ms - 86400000');
      database.close();

      const second = await codex.appServer();
      const from = gateway.finished.length;
      await second.turn(await second.startThread({ cwd: codex.home }), 'Hello.');
      const jobs = () => gateway.finished.slice(from).filter(({ purpose }) => purpose === 'side');
      await until(() => jobs().length >= 2 && JSON.stringify(jobs()).includes('No memory was made'), 'the memory jobs');
      const quoting = [...far.requests, ...near.requests].filter(({ text }) => text.includes('rollout_context'));
      assert.deepEqual([...new Set(quoting.flatMap(({ text }) => text.match(/Words of a \w+ folder/g)))], heard);
    });
  }
});
