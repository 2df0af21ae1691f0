import assert from 'node:assert/strict';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { useEditor } from './support/editor.ts';
import { choose, configure, dismissAll, eventually, promptText, setting, start } from './support/interface.ts';

const from = (cwd) => [
  { role: 'user', content: `<environment_context>\n  <cwd>${cwd}</cwd>\n</environment_context>` },
  { role: 'user', content: 'Hello.' },
];

describe('locks, roles and the budget in the editor', function () {
  const rig = useEditor(this);

  async function startEditor() {
    const models = { big: { remote: true, price: { input: 0, output: 1000 } }, cheap: { remote: true } };
    const script = { text: 'Done.', usage: { input: 10, output: 450 } };
    const far = await rig.mock('chat', { auth: 'none', models, script });
    const settings = { 'switchboard.providers': { far: far.entry }, 'switchboard.model': 'far/big' };
    return { far, editor: await rig.editor({ settings, files: { 'other/readme.txt': '' } }) };
  }

  it('has a lock in force when its command ends, although the serving window has lost its tab', async function () {
    const { far, editor } = await startEditor();
    if (editor.kind === 'desktop') this.skip();
    const owner = await editor.openWindow(join(editor.root, 'other'));
    const client = await editor.serving();
    const window = await editor.openWindow();
    await editor.following();
    await client.ask(from(editor.project));

    await owner.page.goto('chrome://crash').catch(() => {});
    await window.inHost((vscode) => vscode.commands.executeCommand('switchboard.lockFolder'));
    const { error } = await client.attempt(from(editor.project));
    assert.match(error?.message ?? '', /project is local-only/);
    assert.equal(far.requests.length, 1);
    assert.equal((await editor.log()).match(/This window serves the gateway/g).length, 1);

    await configure(window, { model: 'far/cheap' });
    await client.ask(from(join(editor.root, 'other')));
    assert.equal(far.last.model, 'cheap');
  });

  it("unlocks any entry, sets a role's model, and keeps to a budget", async () => {
    const { editor } = await startEditor();
    const window = await editor.openWindow();
    const client = await editor.serving();

    const odd = join(editor.project, 'cost$A');
    await mkdir(odd);
    const runOn = (vscode, [command, path]) => vscode.commands.executeCommand(command, vscode.Uri.file(path));
    await window.inHost(runOn, ['switchboard.lockFolder', odd]);
    assert.match((await client.attempt(from(odd))).error.message, /cost\$A is local-only/);
    await client.ask(from(join(editor.root, 'other')));
    await window.inHost(runOn, ['switchboard.unlockFolder', odd]);
    assert.deepEqual(await setting(window, 'localOnlyFolders'), []);
    await configure(window, { localOnlyFolders: ['/absent/*'] });
    await start(window, 'unlockFolder', 'Choose a folder');
    await window.pick('*');
    await eventually(() => setting(window, 'localOnlyFolders'), []);
    await dismissAll(window);

    await start(window, 'setRoleModels', 'Choose a job');
    await window.pick('Reviews');
    await choose(window, 'Choose a model', 'cheap');
    await eventually(() => promptText(window), /Reviews\s*far\/cheap/);
    await window.screenshot('role-models');
    assert.deepEqual(await setting(window, 'roleModels'), { review: 'far/cheap' });
    await dismissAll(window);

    await start(window, 'setDailyBudget', 'US dollars a day');
    assert.match(await promptText(window), /Spent today: \$0\.45\. Not counted.*far\/cheap/);
    await window.screenshot('daily-budget');
    await window.answer('US dollars a day', '$1');
    await eventually(() => setting(window, 'dailyBudget'), 1);
    await client.ask(from(editor.project));
    await client.ask(from(editor.project));
    await window.notification("Over 80% of today's budget of $1.00");
    await client.ask(from(editor.project), { model: 'far/cheap' });
    await window.notification('does not count far/cheap');
    assert.match((await client.attempt(from(editor.project))).error.message, /daily budget of \$1\.00/);
    await window.notification('has reached the daily budget');
    await window.screenshot('budget-notifications');
    await window.notification('has reached the daily budget', 'Change budget');
    await window.answer('US dollars a day', '');
    await eventually(() => window.notifications(), []);
  });
});
