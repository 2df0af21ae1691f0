import assert from 'node:assert/strict';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { publishBehindProxy } from '../real-editor/support/remote-provider.ts';
import { listen, shutDown, until } from '../support/loopback.ts';
import { acceptWebSockets } from '../support/mocks/websocket.ts';
import { user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

const from = (cwd) => [user(`<environment_context><cwd>${cwd}</cwd></environment_context>`), user('Hi')];

describe('what dist/serve.js shares with the editor', () => {
  const rig = useRig();

  it("offers Codex the models in a provider's own list", async () => {
    const mock = await rig.mock('chat', { models: ['chosen', 'only-listed'], settings: { models: {} } });
    const gateway = await rig.own(startServeProcess({ acme: mock }));
    assert.ok((await gateway.send('GET', '/models')).json.models.some(({ slug }) => slug === 'acme/only-listed'));
  });

  it('keeps usage', async () => {
    const gateway = await rig.own(startServeProcess({ acme: await rig.mock('chat') }));
    await gateway.ask();
    const text = await until(() => readFile(join(gateway.folder, 'state', 'usage.json'), 'utf8').catch(() => ''));
    assert.deepEqual(
      JSON.parse(text).rows.map(({ requests, input }) => [requests, input]),
      [[1, 100]],
    );
  });

  it("refuses the provider that a project's config asks for", async () => {
    const [home, away] = [await rig.mock('chat'), await rig.mock('anthropic')];
    const gateway = await rig.own(startServeProcess({ home, away }));
    const [project, model] = [join(gateway.folder, 'project'), `away/${away.model}`];
    await mkdir(join(project, '.codex'), { recursive: true });
    await writeFile(join(project, '.codex', 'config.toml'), `model = "${model}"\n`);
    assert.match((await gateway.attempt(from(project), { model })).error.message, /a project may not choose/);
    assert.deepEqual(away.requests, []);
  });

  it('keeps a locked folder from an alias of an Ollama cloud model, even one made after the start', async () => {
    const models = [];
    const chats = [];
    const server = createServer(async (request, response) => {
      if (/chat/.test(request.url)) chats.push(await json(request));
      response.end(JSON.stringify(request.url === '/api/tags' ? { models } : {}));
    });
    const entry = { preset: 'ollama', baseUrl: `http://127.0.0.1:${await listen(server)}` };
    await rig.own({ close: () => shutDown(server) });
    const settings = { localOnlyFolders: ['/locked'] };
    const gateway = await rig.own(startServeProcess({ ollama: { model: 'alias', entry } }, { settings }));
    await gateway.send('GET', '/models');
    models.push({ name: 'alias:latest', remote_host: 'https://ollama.example' });
    for (const model of ['ollama/alias', 'ollama/alias:latest', 'ollama/Alias'])
      assert.match((await gateway.attempt(from('/locked'), { model })).error.message, /local-only/, model);
    assert.deepEqual(chats, []);
  });

  it('opens a WebSocket through HTTPS_PROXY', async () => {
    const mock = await rig.mock('responses', { settings: { quirks: { webSocket: true } } });
    const { messages } = await rig.own(acceptWebSockets(mock));
    const { baseUrl, proxy, env: store } = await rig.own(publishBehindProxy(mock.server));
    const remote = { model: mock.model, key: mock.key, entry: { ...mock.entry, baseUrl } };
    const env = { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: store.SSL_CERT_FILE };
    await (await rig.own(startServeProcess({ remote }, { env }))).ask('Hi', {}, { 'thread-id': 'thread' });
    assert.equal(messages.length, 1);
  });
});
