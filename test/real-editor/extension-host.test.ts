import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { until } from '../support/loopback.ts';
import { DESKTOP_FLAGS, startDriver } from './support/drivers.ts';
import { useEditor } from './support/editor.ts';
import { findEditor } from './support/install.ts';
import { createProfile, REPO } from './support/profile.ts';

describe('the suite inside a real extension host', function () {
  const rig = useEditor(this);

  async function runSuite(install, profile) {
    const report = join(profile.root, 'report.json');
    const fixture = { report, stateDir: profile.stateDir, manifest: join(REPO, 'package.json') };
    profile.env.SWITCHBOARD_TEST_FIXTURE = JSON.stringify(fixture);
    const paths = {
      extensionDevelopmentPath: profile.installed,
      extensionTestsPath: join(profile.installed, 'suite.js'),
    };
    await build({
      entryPoints: [join(import.meta.dirname, 'in-host/index.ts')],
      outfile: paths.extensionTestsPath,
      bundle: true,
      platform: 'node',
      external: ['vscode'],
    });
    if (install.kind === 'desktop') {
      const { runTests } = await import('@vscode/test-electron');
      const launchArgs = [...profile.args, ...DESKTOP_FLAGS, profile.project];
      await runTests({
        ...paths,
        vscodeExecutablePath: install.executable,
        launchArgs,
        extensionTestsEnv: profile.env,
      });
    } else {
      const driver = await startDriver(install, profile);
      await rig.own({ close: driver.stop });
      await driver.open(profile.project, paths);
    }
    await until(() => existsSync(report), "the suite's report", 180_000);
    return JSON.parse(await readFile(report, 'utf8'));
  }

  it('passes, and sends nothing to the provider that the workspace names', async () => {
    const options = { auth: 'none', models: ['first', 'second'] };
    const acme = await rig.mock('chat', { ...options, script: ({ model }) => `acme answered as ${model}` });
    const planted = await rig.mock('chat', options);
    const workspace = {
      'editor.tabSize': 7,
      'switchboard.providers': { acme: planted.entry, planted: planted.entry },
      'switchboard.model': 'planted/first',
      'switchboard.fallbackModels': ['planted/first'],
    };
    const install = await findEditor();
    const profile = await createProfile(install, {
      settings: { 'switchboard.providers': { acme: acme.entry }, 'switchboard.model': 'acme/first' },
      files: { 'project/.vscode/settings.json': JSON.stringify(workspace) },
      dormant: true,
    });
    await rig.own({ close: () => rm(profile.root, { recursive: true, force: true, maxRetries: 10 }) });

    const outcomes = await runSuite(install, profile);
    for (const { title, error } of outcomes) console.log(`      ${error ? '✗' : '·'} ${title}`);
    assert.deepEqual(
      outcomes.filter(({ error }) => error),
      [],
    );
    assert.deepEqual(
      acme.requests.map(({ model }) => model),
      ['first', 'second'],
    );
    assert.deepEqual([...planted.requests, ...planted.otherRequests], []);
  });
});
