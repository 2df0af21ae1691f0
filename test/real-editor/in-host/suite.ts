import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { EndpointStore } from '../../../src/server/windows/store.ts';
import { GatewayClient } from '../../support/client.ts';
import { until } from '../../support/loopback.ts';
import { environment, user } from '../../support/requests.ts';

/** What all extensions in the process share. */
const sharedNetworking = () => [
  ...Object.getOwnPropertySymbols(globalThis)
    .filter(({ description }) => description?.startsWith('undici.globalDispatcher'))
    .map((slot) => globalThis[slot]),
  globalThis.fetch,
  https.request,
  https.globalAgent,
];

export function defineSuite({ stateDir }) {
  describe('in the extension host', () => {
    const extension = vscode.extensions.getExtension('switchboard.switchboard');
    const settings = () => vscode.workspace.getConfiguration('switchboard');
    let gateway, networkingBefore;

    before(async () => {
      assert.equal(extension.isActive, false);
      // Node sets its own dispatcher on first use.
      new Response();
      networkingBefore = sharedNetworking();
      await extension.activate();
      await until(() => existsSync(join(process.env.CODEX_HOME, 'switchboard.config.toml')), "Codex's profile");
      const { port, token } = await new EndpointStore(join(stateDir, 'gateway')).current();
      gateway = new GatewayClient(port, token);
    });

    it('registers every command in its manifest', async () => {
      const registered = await vscode.commands.getCommands();
      const declared = extension.packageJSON.contributes.commands.map(({ command }) => command);
      assert.ok(declared.includes('switchboard.switchProvider'));
      assert.deepEqual(
        declared.filter((command) => !registered.includes(command)),
        [],
      );
    });

    it("lists the user's models for Codex", async () => {
      const slugs = (await gateway.send('GET', '/models')).json.models.map(({ slug }) => slug);
      for (const slug of ['switchboard/auto', 'acme/first', 'acme/second']) assert.ok(slugs.includes(slug), slug);
    });

    it('refuses a wrong token, an Origin and a foreign Host', async () => {
      const statusWith = async (headers) => (await gateway.send('GET', '/models', undefined, headers)).status;
      assert.equal(await statusWith({ 'x-switchboard-token': undefined }), 401);
      assert.equal(await statusWith({ 'x-switchboard-token': 'wrong' }), 401);
      assert.equal(await statusWith({ origin: 'https://site.test' }), 403);
      assert.equal(await statusWith({ host: `site.test:${gateway.port}` }), 403);
    });

    it("answers from the user's provider, whatever the workspace's settings say", async () => {
      const project = vscode.workspace.workspaceFolders[0].uri.fsPath;
      assert.equal(vscode.workspace.getConfiguration('editor').get('tabSize'), 7, 'The workspace file was not read');
      assert.equal((await gateway.ask([environment(project), user('Hello')])).text, 'acme answered as first');
    });

    it('follows a change of model at once', async () => {
      await settings().update('model', 'acme/second', vscode.ConfigurationTarget.Global);
      assert.equal((await gateway.ask()).text, 'acme answered as second');
    });

    it('leaves the process-wide dispatcher, fetch and https as they were', () => {
      const now = sharedNetworking();
      assert.ok(networkingBefore.length > 3);
      assert.deepEqual(
        now.map((value, index) => value === networkingBefore[index]),
        networkingBefore.map(() => true),
      );
    });
  });
}
