import assert from 'node:assert/strict';
import { until } from '../support/loopback.ts';
import { acceptWebSockets } from '../support/mocks/websocket.ts';
import { startProxy } from '../support/private-network.ts';
import { useEditor } from './support/editor.ts';
import { publishBehindProxy } from './support/remote-provider.ts';

describe("VS Code's proxy and certificate settings", function () {
  const rig = useEditor(this);

  async function start({ trusted, dialect = 'chat', quirks = {} }) {
    const remote = await rig.mock(dialect, {
      auth: 'none',
      settings: { quirks },
      models: ['far'],
      script: 'From afar',
    });
    const local = await rig.mock('chat', { auth: 'none', models: ['near'], script: 'From here' });
    const network = await rig.own(publishBehindProxy(remote.server));
    const editor = await rig.editor({
      env: trusted ? network.env : {},
      settings: {
        ...network.settings,
        'switchboard.providers': { remote: { ...remote.entry, baseUrl: network.baseUrl }, local: local.entry },
        'switchboard.model': 'remote/far',
      },
    });
    const window = await editor.openWindow();
    return { ...network, remote, local, editor, window, gateway: await editor.serving() };
  }

  it('carry remote requests, over one connection, and never loopback ones', async () => {
    const { gateway, proxy, front, remote, local, window } = await start({ trusted: true });
    // The model list, fetched at start-up, may open a connection of its own.
    await until(() => remote.otherRequests.length > 0);
    assert.equal((await gateway.ask()).text, 'From afar');
    const handshakes = front.handshakes;
    for (let turn = 0; turn < 5; turn++) await gateway.ask();
    assert.equal(front.handshakes, handshakes);

    assert.equal((await gateway.ask('Hello', { model: 'local/near' })).text, 'From here');
    assert.ok(proxy.asked.includes('llm.test:443'));
    assert.deepEqual(
      proxy.asked.filter((address) => address.includes(`:${local.port}`)),
      [],
    );

    const next = await rig.own(startProxy({ 'llm.test:443': front.port }));
    await window.inHost(
      (vscode, url) => vscode.workspace.getConfiguration('http').update('proxy', url, true),
      next.url,
    );
    await until(async () => (await gateway.ask()) && next.asked.includes('llm.test:443'), 'the new proxy to be used');
  });

  it('carry a WebSocket too', async () => {
    const { gateway, remote, proxy } = await start({
      trusted: true,
      dialect: 'responses',
      quirks: { webSocket: true },
    });
    const { messages } = await rig.own(Object.assign(acceptWebSockets(remote), { refusal: 0 }));
    assert.equal((await gateway.ask('Hello', {}, { 'thread-id': 'thread' })).text, 'From afar');
    assert.deepEqual([messages.length, proxy.asked.includes('llm.test:443')], [1, true]);
  });

  it('keep requests from a provider whose authority is not trusted', async () => {
    const { gateway, remote } = await start({ trusted: false });
    assert.match((await gateway.attempt()).error.message, /certificate/i);
    assert.deepEqual([...remote.requests, ...remote.otherRequests], []);
  });
});
