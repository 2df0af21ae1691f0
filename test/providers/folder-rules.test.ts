import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AUTO_SLUG, slugOf } from '../../src/core/provider/index.ts';
import { createRepository, git } from '../support/codex/git.ts';
import { registryOf } from '../support/registry.ts';

const providers = {
  far: { preset: 'openrouter' },
  work: { preset: 'anthropic' },
  near: { preset: 'llamacpp' },
  lan: { preset: 'vllm', baseUrl: 'http://192.168.1.5:8000', local: true, models: { relayed: { remote: true } } },
  tunnel: { preset: 'vllm', local: false },
};
const route = (values, request) =>
  registryOf({ providers, model: 'far/m', ...values }).route({ slug: AUTO_SLUG, ...request });
const destination = (values, request) => slugOf(route(values, request).target);

describe('pins and locks', () => {
  let root;
  const at = (path) => join(root, path);
  const isLocked = (lock, cwd) => registryOf({ localOnlyFolders: [at(lock)] }).choiceFor(at(cwd)).lockedAt === at(lock);
  const pins = (slugs) => ({
    pinnedFolders: Object.fromEntries(Object.entries(slugs).map(([path, slug]) => [at(path), slug])),
  });

  before(() => {
    root = realpathSync.native(mkdtempSync(join(tmpdir(), 'switchboard-rules-')));
    const repo = createRepository(at('clients/repo'));
    for (const name of ['trees/one', 'trees/two', 'trees/gone', 'clients/repo/.trees/inner']) {
      git(repo, 'worktree', 'add', at(name));
    }
    rmSync(at('trees/gone'), { recursive: true });
    git(root, 'clone', '--bare', repo, 'bare.git');
    git(at('bare.git'), 'worktree', 'add', at('of-bare'));
    git(root, 'clone', repo, 'clone');
  });
  after(() => rmSync(root, { recursive: true }));

  for (const [lock, cwd, expected] of [
    ['clients/repo', 'trees/one/open', true],
    ['clients', 'trees/one', true],
    ['clients/repo/secret', 'trees/one/secret', true],
    ['clients/repo/secret', 'trees/one', true],
    ['clients/repo/secret', 'trees/one/open', false],
    ['clients/repo/secret', 'clients/repo/.trees/inner/secret', true],
    ['trees/one', 'clients/repo', true],
    ['trees/one/secret', 'trees/two/secret', true],
    ['trees', 'clients/repo/open', true],
    ['clients/repo', 'trees/gone', true],
    ['clients/repo', 'trees', true],
    ['bare.git', 'of-bare', true],
    ['clients/repo', 'clone', false],
    ['clients/repo/secret', 'clients', true],
    ['clients/repo/secret', 'clients/repo/open', false],
    ['clients/repo', 'client', false],
  ]) {
    it(`a lock on ${lock} ${expected ? 'holds' : 'does not hold'} in ${cwd}`, () => {
      assert.equal(isLocked(lock, cwd), expected);
    });
  }

  it('tell a thread in the parent of a locked folder which it is, and the way on', () => {
    const locked = { localOnlyFolders: [at('clients/repo')] };
    assert.throws(
      () => route(locked, { cwd: at('clients') }),
      ({ message }) => message.includes(`${at('clients/repo')} is local-only`) && /start a new thread in/.test(message),
    );
    assert.throws(() => route(locked, { cwd: at('clone'), earlierFolders: [at('clients')] }), /local-only/);
  });

  it("give a worktree its repository's pin, unless it has its own", () => {
    const values = pins({ '.': 'far/all', 'clients/repo': 'work/main', 'trees/two': 'near/two' });
    const pinIn = (cwd) => destination(values, { cwd: at(cwd) });
    assert.deepEqual(['trees/one/open', 'trees/two/open', 'clients/repo', 'trees/gone', 'clone'].map(pinIn), [
      'work/main',
      'near/two',
      'work/main',
      'work/main',
      'far/all',
    ]);
    assert.equal(destination(pins({ 'clients/repo': 'work/m' }), { cwd: at('clients') }), 'far/m');
  });

  it('take a pin along with the content, and refuse to mix two providers', () => {
    const values = pins({ a: 'work/a', b: 'work/b', c: 'near/c' });
    const from = (cwd, ...earlier) => ({ cwd: at(cwd), earlierFolders: earlier.map(at) });
    assert.equal(destination(values, from('free', 'a', 'free')), 'work/a');
    assert.equal(destination(values, from('b', 'b', 'a')), 'work/b');
    assert.throws(() => route(values, from('c', 'a', 'c')), /pinned to different providers/);
    assert.equal(destination(values, { ...from('c', 'a', 'c'), slug: 'near/c' }), 'near/c');
  });

  it('tell which requests they touch', () => {
    for (const rules of [pins({ a: 'near/m' }), { localOnlyFolders: [at('a')] }]) {
      const isRuled = (request) => registryOf(rules).isRuled({ slug: AUTO_SLUG, ...request });
      const moved = { cwd: at('b'), earlierFolders: [at('a')] };
      assert.ok([{ cwd: at('a') }, moved, { hidesFolder: true }, { spansThreads: true }].every(isRuled));
      assert.ok(!isRuled({ cwd: at('b') }));
    }
  });

  it("leave ordinary folders to the user's own provider while Switchboard is off", () => {
    const [provider] = registryOf({ providers: { own: { preset: 'openai' } } }).settings.providers;
    const values = { providers, fallbackModels: ['far/m'], helperModel: 'far/m', localOnlyFolders: [at('a')] };
    const off = (request, more = {}) =>
      registryOf({ ...values, ...more }, { own: { provider, modelId: 'mine' } }).route({ slug: AUTO_SLUG, ...request });
    const { target, ...spares } = off({ cwd: at('b') });
    assert.deepEqual([slugOf(target), spares], ['own/mine', { fallbacks: [] }]);
    assert.equal(slugOf(off({ cwd: at('b'), slug: 'gpt-6-luna' }).target), 'own/gpt-6-luna');
    assert.equal(slugOf(off({ cwd: at('b') }, { model: 'far/m' }).target), 'far/m');
    assert.throws(() => off({ cwd: at('b'), earlierFolders: [at('a')] }), /No model is chosen/);
  });

  const ODD_NAMES = [
    'cost$A',
    '$HOME',
    'a$PATH',
    `\${x}`,
    '%TEMP%',
    ...(process.platform === 'win32' ? [] : ['a*', 'a\nb', 'end ']),
  ];
  for (const name of ODD_NAMES) {
    it(`take a real folder named ${JSON.stringify(name)} as it is`, () => {
      mkdirSync(at(`odd/${name}`), { recursive: true });
      const values = { ...pins({ [`odd/${name}`]: 'near/m' }), localOnlyFolders: [at(`odd/${name}`)] };
      assert.deepEqual(registryOf(values).settings.problems, []);
      assert.equal(destination(values, { cwd: at(`odd/${name}/src`) }), 'near/m');
      assert.throws(() => route(values, { cwd: at(`odd/${name}`), slug: 'far/m' }), /is local-only/);
      assert.equal(destination(values, { cwd: at('odd/end') }), 'far/m');
    });
  }

  it('count a provider as local or not when the user says so', () => {
    const locked = (slug) => destination({ localOnlyFolders: [at('a')] }, { slug, cwd: at('a') });
    assert.equal(locked('lan/m'), 'lan/m');
    for (const slug of ['lan/relayed', 'tunnel/m']) assert.throws(() => locked(slug), /local-only/, slug);
    const { problems } = registryOf({ providers: { far: { ...providers.far, local: true } } }).settings;
    assert.match(problems[0], /"local" cannot be true/);
  });

  describe('and memory jobs', () => {
    const job = { slug: 'gpt-6-luna', role: 'background', spansThreads: true };

    it('let one go only where every folder may', () => {
      assert.equal(destination({}, job), 'far/m');
      assert.equal(destination(pins({ a: 'far/other' }), job), 'far/m');
      for (const slug of [job.slug, 'far/named']) {
        assert.throws(() => route(pins({ a: 'far/m', b: 'work/m' }), { ...job, slug }), /pinned to another provider/);
      }
      const spares = { fallbackModels: ['work/m', 'far/b'], helperModel: 'work/m' };
      const { fallbacks, helper } = route({ ...pins({ a: 'far/m' }), ...spares }, job);
      assert.deepEqual([fallbacks.map(slugOf), helper], [['far/b'], undefined]);
    });

    it("make none of a pinned or locked folder's thread, on any model", () => {
      for (const rules of [pins({ a: 'near/m' }), { localOnlyFolders: [at('a')] }]) {
        const values = { ...rules, model: 'near/m' };
        assert.throws(() => route(values, { ...job, earlierFolders: [at('b'), at('a/src')] }), /No memory was made/);
        assert.throws(() => route(values, { ...job, hidesFolder: true }), /No memory was made/);
        assert.equal(destination(values, { ...job, earlierFolders: [at('b')] }), 'near/m');
      }
    });
  });

  it('leave each role and slug its own route where there are none, however often it is asked for', () => {
    const registry = registryOf({ providers, model: 'near/m', roleModels: { subagent: 'far/cheap' } });
    const requests = [{}, { role: 'subagent' }, { role: 'subagent', slug: 'work/named' }];
    const ask = (request) => slugOf(registry.route({ slug: AUTO_SLUG, ...request }).target);
    for (const _ of [1, 2]) assert.deepEqual(requests.map(ask), ['near/m', 'far/cheap', 'work/named']);
  });

  it('outrank the models of roles, which serve only threads that follow the status bar', () => {
    const values = {
      model: 'near/m',
      roleModels: { subagent: 'far/cheap', review: 'gone/m' },
      ...pins({ pinned: 'work/m' }),
      localOnlyFolders: [at('locked')],
    };
    const agent = (cwd, more = {}) => destination(values, { role: 'subagent', cwd: at(cwd), ...more });
    assert.deepEqual([agent('free'), agent('pinned'), agent('locked')], ['far/cheap', 'work/m', 'near/m']);
    assert.equal(agent('free', { slug: 'work/named' }), 'work/named');
    assert.equal(agent('free', { role: 'background' }), 'near/m');
    assert.throws(() => agent('free', { role: 'review' }), /no provider "gone"/);
  });
});
