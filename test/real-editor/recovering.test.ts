import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { until } from '../support/loopback.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { environment, image, png, user } from '../support/requests.ts';
import { converse } from './support/conversation.ts';
import {
  callTheTool,
  choose,
  configure,
  dismissAll,
  eventually,
  paneText,
  promptText,
  SWITCH_PROMPT,
  setKey,
  start,
  useSharedWindow,
} from './support/interface.ts';

const MODELS = { coder: { name: 'Coder' }, mini: { name: 'Mini', images: false }, spare: { name: 'Spare' } };
const refusal = (status, message) => ({ status, body: { error: { message } } });

describe('seeing what is wrong, and recovering', function () {
  const { rig, shared } = useSharedWindow(this);
  let threads = 0;

  async function setUp(settings = {}, options = {}) {
    const acme = await rig.mock('chat', { auth: 'none', settings: { name: 'Acme' }, models: MODELS, ...options });
    await configure(shared.window, { providers: { acme: acme.entry }, model: 'acme/coder', ...settings });
    return { acme, ...shared };
  }
  /** Gives a function that sends one request of a new thread of Codex's. */
  function newThread(metadata = {}) {
    const headers = { 'thread-id': `thread-${++threads}`, 'x-codex-turn-metadata': JSON.stringify(metadata) };
    return (message = user('Hello'), fields = {}) =>
      shared.client.attempt([environment(shared.editor.project), message], fields, headers);
  }
  const isQuiet = () => eventually(() => shared.window.notifications(), []);
  async function requests(pattern) {
    await shared.window.execute('switchboard.requests.focus');
    return eventually(() => paneText(shared.window, 'Recent requests'), pattern);
  }
  const report = () => shared.window.inHost((vscode) => vscode.window.activeTextEditor?.document.getText() ?? '');
  async function diagnose() {
    await dismissAll(shared.window);
    await shared.window.inHost((vscode) =>
      vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor'),
    );
    await shared.window.execute('switchboard.diagnose');
    return eventually(report, /Gateway/);
  }
  async function checkModels() {
    const before = await report();
    await shared.window.notification('Paid models charge', 'Check models');
    await eventually(async () => (await report()) !== before, true);
    return report();
  }
  const marks = (text) =>
    Object.fromEntries(
      [...text.matchAll(/^([✓✗?]) ((?:Provider|Model|Helper|Fallback|Reviews)[^:]*):/gm)].map(([, mark, name]) => [
        name,
        mark,
      ]),
    );

  it('ticks no model until it has answered, and crosses those that do not exist', async () => {
    const { acme, window } = await setUp({}, { script: callTheTool });
    await configure(window, {
      providers: { acme: { ...acme.entry, models: {} } },
      helperModel: 'acme/ghost',
      fallbackModels: ['acme/spare', 'gone/model'],
      roleModels: { review: 'acme/mini' },
    });
    const crossed = { 'Helper model': '✗', 'Fallback 2': '✗' };
    assert.deepEqual(marks(await diagnose()), {
      'Provider acme': '?',
      Model: '?',
      'Fallback 1': '?',
      Reviews: '?',
      ...crossed,
    });
    assert.equal(acme.requests.length, 0);
    assert.match(await report(), /^- Codex extension: Not installed/m);
    await window.screenshot('diagnose-offer');
    acme.script = ({ model }) => (model === 'mini' ? { error: 'quota' } : callTheTool);
    assert.deepEqual(marks(await checkModels()), {
      'Provider acme': '✓',
      Model: '✓',
      'Fallback 1': '✓',
      Reviews: '✗',
      ...crossed,
    });
  });

  it('ticks no revoked key behind an open list, and crosses no provider that has no list', async () => {
    const { acme, window } = await setUp({}, { auth: 'key' });
    acme.reply(callTheTool);
    await setKey(window, acme.key);
    Object.assign(acme, { auth: 'none', queue: [], script: { error: 'auth' } });
    assert.deepEqual(marks(await diagnose()), { 'Provider acme': '?', Model: '?' });
    assert.match(await checkModels(), /✗ Model: acme\/coder · Key or login not accepted/);

    Object.assign(acme, { api: { ...acme.api, listPath: '/absent' }, script: callTheTool });
    assert.deepEqual(marks(await diagnose()), { 'Provider acme': '?', Model: '?' });
    assert.deepEqual(marks(await checkModels()), { 'Provider acme': '✓', Model: '✓' });
  });

  it("keeps every secret out of the report, and a provider's words out of it, the log and the saved requests", async () => {
    const { acme, window, editor } = await setUp();
    const seen = [];
    acme.serve = async ({ url, headers }, response) => {
      seen.push(JSON.stringify([url, headers]));
      response.writeHead(400).end(
        JSON.stringify({
          error: { message: `Verbatim ${url} ${Object.values(headers).filter((value) => value.includes('pl4nt'))}` },
        }),
      );
    };
    const company = {
      ...acme.entry,
      baseUrl: `${acme.origin}/pl4nt-path/v1`,
      auth: 'command',
      authCommand: [process.execPath, '-p', '"pl4nt-token"'],
      headers: { 'x-team': 'pl4nt-header' },
      secretHeaders: ['x-pass'],
      query: { tenant: 'pl4nt-query' },
    };
    const broken = [
      { baseUrl: 'pl4nt-address' },
      { query: { key: 'pl4nt-key' } },
      { headers: { 'x-a': 'pl4nt\n' + 'x' } },
      { auth: 'pl4nt-auth' },
    ];
    const others = Object.fromEntries(broken.map((fields, index) => [`bad${index}`, { ...acme.entry, ...fields }]));
    await configure(window, { providers: { acme: company, ...others } });
    await window.execute('switchboard.setKey');
    await window.notification('run this command?', 'Run command');
    await window.answer(/x-pass|value/i, 'pl4nt-secret');
    await window.notification('Nothing has been saved yet', 'Save anyway');
    await requests(/check/);
    await eventually(async () => (await newThread()()).error.message, /Verbatim/);

    seen.length = 0;
    const reports = [await diagnose(), await checkModels()];
    for (const part of ['path', 'token', 'header', 'secret', 'query'])
      assert.match(seen.at(-1), new RegExp(`pl4nt-${part}`));
    assert.match(reports[1], /✗ Model: .*HTTP 400/);
    const saved = await eventually(
      () => readFile(join(editor.stateDir, 'requests.json'), 'utf8').catch(() => ''),
      /HTTP 400/,
    );
    const log = await eventually(editor.log, /No model list from acme.*HTTP 400/);
    for (const text of [...reports, saved, log]) assert.doesNotMatch(text, /pl4nt|Verbatim/);
  });

  it("ends a fallback's stay when the chosen model is picked again, or the fallback is removed", async () => {
    const { acme, window } = await setUp({ fallbackModels: ['acme/spare'] });
    const ask = newThread();
    acme.reply({ error: 'overloaded' });
    await ask();
    await ask();
    assert.equal(acme.last.model, 'spare');
    await window.status('Spare (fallback)');
    await start(window, 'switchProvider', SWITCH_PROMPT);
    await window.pick('Coder');
    await window.status(/^Coder$/);
    await ask();
    assert.equal(acme.last.model, 'coder');

    acme.reply({ error: 'overloaded' });
    await ask();
    await window.status('Spare (fallback)');
    await configure(window, { fallbackModels: [] });
    await window.status(/^Coder$/);
  });

  it('stops saying "(fallback)" when the stay has run out', async () => {
    const { acme, window } = await setUp({ fallbackModels: ['acme/spare'] });
    acme.reply({ error: 'overloaded' });
    await newThread()();
    await window.status('Spare (fallback)');
    await window.inHost(() => {
      const { now } = Date;
      globalThis.trueNow = now;
      Date.now = () => now() + 15 * 60_000 - 5000;
    });
    try {
      await configure(window, { starredModels: ['acme/mini'] });
      await window.status(/^Coder$/);
    } finally {
      await window.inHost(() => void Object.assign(Date, { now: globalThis.trueNow }));
    }
  });

  it("leads with the chosen model's cause when every model fails, and takes that back once it works", async () => {
    const { acme, window } = await setUp({ fallbackModels: ['acme/spare'] });
    const ask = newThread();
    acme.reply({ error: 'quota' }, { error: 'model' });
    await ask();
    await window.notification(/Acme has no credit.*The fallback Spare failed too: Unknown model/);
    await window.screenshot('all-failed');
    await ask();
    await isQuiet();
  });

  it('takes a notification back when the key, the model, the server or the setting is mended', async () => {
    const { acme, window } = await setUp({}, { auth: 'key' });
    await newThread()();
    await window.notification('Acme has no');
    await setKey(window, acme.key);
    await isQuiet();

    acme.reply({ error: 'quota' });
    await newThread()();
    await window.notification('no credit');
    await configure(window, { model: 'acme/spare' });
    await isQuiet();

    await acme.close();
    const ask = newThread();
    for (let tries = 0; tries < 6; tries++) await ask();
    await window.notification('could not be reached');
    await rig.own(await startMockProvider('chat', { port: acme.port }));
    await isQuiet();

    await configure(window, { providers: { acme: { ...acme.entry, adapter: 'telepathy' } } });
    await window.notification('skipped part of its settings');
    await configure(window, { providers: { acme: acme.entry } });
    await isQuiet();
  });

  it("reports a helper's failure, and not a title's", async () => {
    const { acme, window } = await setUp({ model: 'acme/mini', helperModel: 'acme/coder' });
    acme.reply(refusal(400, 'No titles here'));
    await newThread({ thread_source: 'thread_title' })();
    await requests(/Titles and memories · Request refused/);

    acme.reply({ error: 'quota' });
    assert.equal((await newThread()(user('Look', image(png(5, 5))))).ending, 'completed');
    await window.notification(/The helper model failed.*no credit/);
    assert.equal((await window.notifications()).length, 1);
    await window.notification('The helper model failed', 'Choose another model');
    await choose(window, 'searches and sees', 'Spare');
    await isQuiet();
  });

  it("lists a request's notices, and tells each thread once what it lost", async () => {
    const { acme, window } = await setUp({ model: 'acme/mini' });
    const tools = [
      { type: 'function', name: 'run', parameters: { type: 'object', properties: { cmd: { type: 'string' } } } },
    ];
    acme.reply({ calls: [{ name: 'run', json: "{cmd: 'ls',}" }] });
    const ask = newThread();
    await ask(user('Look', image()), { tools });
    await window.notification(/Mini did not get all of the thread.*cannot see images/);
    await requests(/^Recent requests\s*Mini\s*part left out/i);
    await window.page.locator('.monaco-list-row', { hasText: 'part left out' }).first().click();
    await requests(/cannot see images[\s\S]*Mended: loose JSON/);
    await window.screenshot('notices');

    await dismissAll(window);
    await ask(user('Look', image()));
    await newThread()(user('Look', image()), { model: 'acme/mini' });
    await window.notification('did not get all', 'Choose a helper model');
    await window.prompt('searches and sees');
    await isQuiet();
  });

  it('offers no switch of model to a failed thread that would not follow it', async () => {
    const { acme, window } = await setUp();
    acme.reply({ error: 'quota' });
    await newThread()(user('Hello'), { model: 'acme/spare' });
    assert.doesNotMatch(await window.notification(/no credit.*choose Switchboard in \/model/), /Continue on another/);
  });

  it('shows a model that is loading', async () => {
    const { acme, window } = await setUp();
    const loaded = Promise.withResolvers();
    acme.reply(refusal(503, 'Loading model'), () => loaded.promise);
    const turn = newThread()();
    await window.status('Loading Coder…');
    await requests(/Coder\s*loading the model/);
    loaded.resolve('OK');
    await turn;
    await window.status(/^Coder$/);
  });

  it('says what Off does in a pinned folder', async () => {
    const { window } = await setUp({ pinnedFolders: { [shared.editor.project]: 'acme/mini' } });
    await start(window, 'switchProvider', SWITCH_PROMPT);
    await eventually(() => promptText(window), /Off\s*Removes the pin, and turns Switchboard off in every window/);
  });

  it('lets a running Codex attach an image for a new helper, and says when /model has taken its thread', async () => {
    const { acme, window, editor } = await setUp({ model: 'acme/mini' });
    const talk = converse(acme);
    await editor.write('project/shot.png', png(4, 4));
    await window.startCodex();
    talk.reply(
      'Ready.',
      { calls: [{ name: 'view_image', args: { path: 'shot.png' } }] },
      'A red dot',
      'I see it.',
      'On my own.',
    );
    await window.tellCodex('Get ready');
    await window.terminal('Ready.');
    await configure(window, { helperModel: 'acme/coder' });
    await window.tellCodex('Look at it');
    await window.terminal('I see it.');
    assert.match(talk.requests.at(-1).text, /A red dot/);

    await window.typeLine('/model');
    const [, number] = /(\d)\. (?:acme\/spare|Spare)/.exec(await window.terminal(/\d\. (acme\/spare|Spare)/));
    await window.page.keyboard.press(number);
    await window.terminal(/Reasoning (Level|effort)/i);
    await window.page.keyboard.press('Enter');
    await window.tellCodex('Who are you');
    await window.terminal('On my own.');
    await window.status('Mini (last turn: Spare)');
    await window.switchTo('Coder');
    await window.notification(/given Spare in Codex.*choose Switchboard in \/model/);
    await window.screenshot('named-model');
    await window.execute('workbench.action.terminal.killAll');
  });

  it('ticks every step of the walkthrough, although Codex was started by typing', async () => {
    const { window } = shared;
    await window.execute('workbench.view.explorer');
    // The editor reads an extension's walkthroughs only once one has been opened.
    await until(async () => {
      await window.inHost((vscode) =>
        vscode.commands.executeCommand('workbench.action.openWalkthrough', 'switchboard.switchboard#start'),
      );
      return window.page.locator('.getting-started-step', { hasText: 'Start Codex' }).isVisible();
    });
    await setUp();
    await newThread()();
    await window.switchTo('Mini');
    await window.execute('workbench.view.extension.switchboard');
    const steps = window.page.locator('.getting-started-step [data-done-step-id]');
    await eventually(
      () => steps.evaluateAll((all) => all.map((step) => step.classList.contains('complete'))),
      Array(4).fill(true),
    );
    await window.screenshot('walkthrough');
  });

  it("shows each model's whole name and cost in a narrow side bar", async () => {
    const name = 'Qwen3 Coder 480B A35B Instruct (free preview)';
    const { window } = await setUp({}, { models: { coder: { name, price: { input: 1e5, output: 1e5 } } } });
    await newThread()();
    await window.execute('switchboard.showUsage');
    const entries = async () => {
      const frames = window.page.frames().map((frame) =>
        frame
          .locator('li[title="acme/coder"]')
          .evaluateAll((all) =>
            all.map(
              (entry) =>
                [entry, ...entry.children].every((part) => part.scrollWidth <= part.clientWidth) && entry.textContent,
            ),
          )
          .catch(() => []),
      );
      return (await Promise.all(frames)).flat().join().replace(/\s+/g, ' ');
    };
    await eventually(entries, /Qwen3 Coder 480B A35B Instruct \(free preview\) ?≥ \$12\.00 Acme · .* tokens/);
  });

  it("follows the README's links on the extension's page, and shows its picture in the manual", async () => {
    const { window } = shared;
    const inFrames = async (read) =>
      (
        await Promise.all(
          window.page
            .frames()
            .slice(1)
            .map((frame) => frame.evaluate(read).catch(() => {})),
        )
      ).find(Boolean);
    await window.execute('extension.open', 'switchboard.switchboard');
    const faults = () =>
      document.querySelector('#README-md') && [
        ...[...document.querySelectorAll('img')].map(({ alt }) => alt),
        ...[...document.querySelectorAll('a:not([id])')]
          .filter(({ hash, protocol, attributes }) =>
            attributes.href?.value.startsWith('#') ? !document.getElementById(hash.slice(1)) : !/^http/.test(protocol),
          )
          .map(({ outerHTML }) => outerHTML),
      ];
    await eventually(() => inFrames(faults), []);
    await window.screenshot('details');
    await inFrames(() => document.querySelector('a[href="#docs-troubleshooting-md"]')?.click());
    const isInView = () =>
      Math.abs(document.getElementById('docs-troubleshooting-md')?.getBoundingClientRect().top) < 100;
    await eventually(() => inFrames(isInView), true);
    await window.execute('switchboard.openManual');
    await eventually(() => inFrames(() => document.querySelector('.markdown-body img')?.naturalWidth > 0), true);
    await window.screenshot('manual');
  });

  it('keeps the recent requests through a reload', async () => {
    const { acme, window } = await setUp();
    acme.reply({ text: 'OK', usage: { input: 777, output: 33 } });
    await newThread()();
    await window.reload();
    await requests(/^Recent requests\s*Coder\s*777 → 33/i);
  });
});
