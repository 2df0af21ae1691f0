import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { AUTO_SLUG, slugOf } from '../../src/core/provider/index.ts';
import { FolderSet, isInside } from '../../src/platform/folders.ts';
import { until } from '../support/loopback.ts';
import { registryOf } from '../support/registry.ts';

const providers = {
  far: { preset: 'openrouter' },
  near: { preset: 'ollama', models: { 'big:cloud': { remote: false } } },
  lan: { preset: 'vllm', baseUrl: 'http://192.168.1.5:8000' },
  login: { preset: 'chatgpt', baseUrl: 'http://127.0.0.1:9' },
  openai: { preset: 'openai' },
};
const discovered = { near: { alias: { remote: true } } };
const registry = (values = {}) => registryOf({ providers, model: 'far/a/b', ...values }, { discovered });
const destination = (values, slug, cwd = undefined) => slugOf(registry(values).route({ slug, cwd }).target);
const at = (...names) => join(tmpdir(), 'switchboard-absent', ...names);

describe('routing', () => {
  it('splits a slug at its first slash, and keeps the target', () => {
    const router = registry();
    const { target } = router.route({ slug: 'far/a/b' });
    assert.deepEqual([target.provider.id, target.model.id], ['far', 'a/b']);
    assert.equal(router.route({ slug: AUTO_SLUG }).target, target);
  });

  it('never guesses at a slug that it cannot place', () => {
    for (const slug of ['gone/m', 'far/', '/m', 'switchboard/other']) {
      assert.throws(() => destination({}, slug), { kind: 'settings', message: /Switch provider/ }, slug);
    }
    assert.throws(() => destination({ model: '' }, AUTO_SLUG), /No model is chosen/);
    assert.throws(() => destination({ model: AUTO_SLUG }, AUTO_SLUG), /does not name a model/);
  });

  it('sends a bare slug to the choice, unless that is an OpenAI provider that serves it', () => {
    assert.equal(destination({}, 'gpt-5.5'), 'far/a/b');
    assert.equal(destination({ model: 'openai/gpt-4o' }, 'gpt-5.5'), 'openai/gpt-5.5');
    assert.equal(destination({ model: 'openai/gpt-4o' }, 'codex-auto-review'), 'openai/gpt-4o');
    assert.equal(destination({ model: 'login/gpt-5.5' }, 'codex-auto-review'), 'login/codex-auto-review');
  });

  it('gives usable fallbacks in order, once each, without the target', () => {
    const fallbackModels = ['near/b', 'far/a/b', 'gone/m', 'near/a', 'near/b'];
    const { fallbacks, helper } = registry({ fallbackModels, helperModel: 'lan/h' }).route({ slug: AUTO_SLUG });
    assert.deepEqual([...fallbacks, helper].map(slugOf), ['near/b', 'near/a', 'lan/h']);
  });
});

describe('a pin', () => {
  const pinnedFolders = {
    [`${at('a', 'deep')}/`]: 'near/deep',
    [at('a')]: 'near/a',
    [at('bad')]: 7,
    [at('old')]: 'gone/m',
  };

  it('governs auto and side jobs in its folder, the deepest first', () => {
    const pinned = (slug, ...names) => destination({ pinnedFolders }, slug, at(...names));
    assert.equal(pinned(AUTO_SLUG, 'a'), 'near/a');
    assert.equal(pinned('gpt-5.5', 'a', 'deep', 'er'), 'near/deep');
    assert.equal(pinned(AUTO_SLUG, 'ab'), 'far/a/b');
    assert.equal(pinned('lan/m', 'a'), 'lan/m');
  });

  it('is named as settings spell it', () => {
    const choice = registry({ pinnedFolders }).choiceFor(at('a', 'deep'));
    assert.deepEqual(choice, { slug: 'near/deep', pinnedAt: `${at('a', 'deep')}/` });
  });

  it('fails when it is broken, instead of following the status bar', () => {
    for (const name of ['bad', 'old'])
      assert.throws(() => destination({ pinnedFolders }, AUTO_SLUG, at(name)), /is pinned to/);
  });
});

describe('a lock', () => {
  const locked = { localOnlyFolders: [at('secret')] };
  const REMOTE = [
    'far/m',
    'lan/m',
    'login/m',
    'near/alias',
    'near/big:cloud',
    'near/oss:120b-Cloud',
    AUTO_SLUG,
    'gpt-5.5',
  ];

  it('refuses all that is not on this machine, in its folder only', () => {
    for (const slug of REMOTE) {
      assert.throws(() => destination(locked, slug, at('secret', 'src')), /secret is local-only/, slug);
      assert.ok(destination(locked, slug, at('secrets')));
    }
    assert.equal(destination(locked, 'near/m', at('secret')), 'near/m');
  });

  it('outranks a deeper pin', () => {
    const values = { ...locked, pinnedFolders: { [at('secret', 'src')]: 'far/m' } };
    assert.throws(() => destination(values, AUTO_SLUG, at('secret', 'src')), /local-only/);
  });

  it("keeps a pinned folder's fallbacks and helper to its pin's provider", () => {
    const spares = { fallbackModels: ['near/b', 'far/other'], helperModel: 'near/h' };
    const router = registry({ pinnedFolders: { [at('a')]: 'far/m' }, ...spares });
    const { fallbacks, helper } = router.route({ slug: AUTO_SLUG, cwd: at('a') });
    assert.deepEqual([fallbacks.map(slugOf), helper], [['far/other'], undefined]);
  });

  it('drops remote fallbacks and helpers', () => {
    const router = registry({ ...locked, fallbackModels: ['far/m', 'near/alias', 'near/b'], helperModel: 'far/h' });
    for (const cwd of [at('secret'), undefined]) {
      const { fallbacks, helper } = router.route({ slug: 'near/m', cwd });
      assert.deepEqual([fallbacks.map(slugOf), helper], [['near/b'], undefined]);
    }
  });

  it('holds for a request whose folder cannot be told', () => {
    for (const cwd of [undefined, '', 'src', process.platform === 'win32' ? '/mnt/c' : 'C:\\work']) {
      assert.throws(() => destination(locked, 'far/m', cwd), /which folder/);
      assert.equal(destination({}, 'far/m', cwd), 'far/m');
    }
  });

  it('follows a thread out of the folder', () => {
    const request = { slug: 'far/m', cwd: at('open'), earlierFolders: [at('other'), at('secret')] };
    assert.throws(() => registry(locked).route(request), /has worked in .*secret/);
  });

  it('holds everywhere when it is malformed', () => {
    for (const localOnlyFolders of [
      '/a',
      { '/a': true },
      true,
      ['a'],
      [''],
      ['/a', null],
      ['/a/**'],
      ['/home/$USER/a'],
    ]) {
      assert.match(registry({ localOnlyFolders }).settings.problems[0], /localOnlyFolders/);
      assert.throws(() => destination({ localOnlyFolders }, 'far/m', at('open')), /Every folder is local-only/);
    }
  });

  it("is not malformed for naming another system's folder", () => {
    assert.equal(destination({ localOnlyFolders: ['Q:\\work', '/srv/work'] }, 'far/m', at('open')), 'far/m');
  });
});

describe('a folder', () => {
  let root;
  const link = (target, name) => symlinkSync(join(root, target), join(root, name), 'junction');
  beforeEach(() => {
    root = mkdtempSync(join(tmpdir(), 'switchboard-folders-'));
    for (const name of ['real/src', 'other']) mkdirSync(join(root, name), { recursive: true });
  });
  afterEach(() => rmSync(root, { recursive: true }));

  it('is the same through a link, from either side', () => {
    link('real', 'link');
    link('other', 'real/out');
    const holds = (folder, path) => isInside(join(root, folder), join(root, path));
    assert.ok(holds('real', 'link/src') && holds('link', 'real/src') && holds('real', 'link/not/yet'));
    assert.ok(holds('real', 'real/out'));
    assert.ok(!holds('real', 'other'));
  });

  it('notices a link that has changed', async () => {
    link('other', 'link');
    const folders = new FolderSet([join(root, 'real')]);
    assert.equal(folders.holding(join(root, 'link')), undefined);
    unlinkSync(join(root, 'link'));
    link('real', 'link');
    assert.equal(await until(() => folders.holding(join(root, 'link'))), join(root, 'real'));
  });

  it('may start at the home folder', () => {
    assert.ok(isInside(' ~/work/ ', join(homedir(), 'work', 'a')));
  });

  it("is compared by its system's rules", () => {
    const holds = (platform, folder, cwd) => new FolderSet([folder], platform).holding(cwd) === folder;
    assert.ok(holds('win32', 'c:/Work/', 'C:\\WORK\\app') && holds('win32', 'C:\\', 'c:\\a'));
    assert.ok(holds('win32', 'C:\\work', '\\\\?\\C:\\work') && holds('win32', '\\\\nas\\a', '\\\\?\\UNC\\NAS\\a\\b'));
    assert.ok(!holds('win32', 'C:\\work', 'D:\\work'));
    assert.ok(holds('darwin', '/Absent/Caf\u00e9', '/absent/cafe\u0301/a'));
    assert.ok(holds('linux', '/', '/absent') && !holds('linux', '/absent/a', '/absent/a/../b'));
    assert.ok(!holds('linux', '/Absent', '/absent'));
  });
});
