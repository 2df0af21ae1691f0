import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mock as spies } from 'node:test';
import { followHolder, serveFollowers } from '../../src/server/windows/peers.ts';
import { EndpointStore, PORTS } from '../../src/server/windows/store.ts';
import { GatewayClient } from '../support/client.ts';
import { joinAsWindow } from '../support/gateway-member.ts';
import { listen, until } from '../support/loopback.ts';
import { useRig } from '../support/rig.ts';

const isPosix = process.platform !== 'win32';

describe('the gateway that windows share', () => {
  const rig = useRig();
  let stateDir, store, mock, settings;
  beforeEach(async () => {
    stateDir = await mkdtemp(join(tmpdir(), 'switchboard-state-'));
    await rig.own({ close: () => rm(stateDir, { recursive: true }) });
    store = new EndpointStore(join(stateDir, 'gateway'));
    mock = await rig.mock('chat', { auth: 'none' });
    settings = { providers: { acme: mock.entry }, model: `acme/${mock.model}` };
  });

  const openWindow = () => rig.own(joinAsWindow(stateDir, settings));
  const clientOf = ({ endpoint }) => new GatewayClient(endpoint.port, endpoint.token);
  const states = (activities) => activities.map(({ state }) => state);

  async function openWindowProcess() {
    const program = join(import.meta.dirname, '../support/gateway-member.ts');
    const child = spawn(process.execPath, ['--import=tsx', program, stateDir, JSON.stringify(settings)]);
    await rig.own({ close: () => child.kill('SIGKILL') });
    const [line] = await once(child.stdout, 'data');
    return { child, ...JSON.parse(line) };
  }

  /** The stored endpoint, once its port is free. */
  async function freeEndpoint() {
    const window = await openWindow();
    await window.close();
    return window.endpoint;
  }

  /** Puts a server of someone else's on the port, and returns what it has been sent. */
  async function squat(port, server) {
    const sockets = [];
    let heard = '';
    server.on('connection', (socket) => {
      sockets.push(socket.on('error', () => {}).on('data', (bytes) => (heard += bytes)));
    });
    await listen(server, port);
    await rig.own({ close: () => server.close() && sockets.map((socket) => socket.destroy()) });
    return () => heard;
  }

  it('keeps its port and token across restarts, in a versioned file that only the user can read', async () => {
    const endpoint = await freeEndpoint();
    assert.ok(endpoint.port >= PORTS.first && endpoint.port <= PORTS.last);
    const again = await openWindow();
    assert.deepEqual(again.endpoints, [endpoint]);
    const file = join(stateDir, 'gateway', String((await store.current()).generation), 'endpoint.json');
    assert.deepEqual(JSON.parse(await readFile(file, 'utf8')), { version: 1, ...endpoint });
    if (isPosix) assert.equal((await stat(file)).mode & 0o777, 0o600);
  });

  it('agrees on one endpoint and one owner when many windows start at once', async () => {
    const windows = await Promise.all(Array.from({ length: 8 }, openWindow));
    assert.equal(windows.filter(({ isOwner }) => isOwner).length, 1);
    for (const window of windows) assert.deepEqual(window.endpoints, [windows[0].endpoint]);
    assert.equal((await readdir(join(stateDir, 'gateway'))).length, 1);
  });

  async function storeCalls(method, count) {
    const { mock: spy } = spies.method(EndpointStore.prototype, method);
    await until(() => spy.callCount() >= count).finally(() => spy.restore());
  }
  /** A window reads the store on each of its heartbeats. */
  const beats = (count) => storeCalls('current', count);

  /** A window that answers only between `connect` and `disconnect`. */
  async function openRemoteWindow() {
    let connection = Promise.withResolvers();
    connection.resolve();
    const window = await rig.own(
      joinAsWindow(stateDir, settings, { askWindow: () => connection.promise, checkMs: 10 }),
    );
    return Object.assign(window, {
      disconnect: () => (connection = Promise.withResolvers()),
      connect: () => connection.resolve(),
    });
  }

  it('hands the port over when its window stops answering, finishes its requests, and rejoins later', async () => {
    const [remote, other] = [await openRemoteWindow(), await openWindow()];
    mock.reply(() => until(() => other.isOwner && 'Finished'));
    const asking = clientOf(remote).ask();
    await until(() => mock.last);
    remote.disconnect();
    assert.equal((await asking).text, 'Finished');
    await clientOf(other).ask();
    assert.deepEqual(states(other.served), ['running', 'completed']);
    await other.close();
    const third = await openWindow();
    assert.deepEqual([remote.isOwner, third.isOwner], [false, true]);
    await third.close();
    remote.connect();
    await until(() => remote.isOwner);
    assert.equal(remote.endpoints.length, 1);
  });

  it('keeps the port while no window that answers could take it, and through a stall', async () => {
    const [owner, follower] = [await openRemoteWindow(), await openRemoteWindow()];
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
    follower.disconnect();
    await beats(30);
    owner.disconnect();
    await beats(15);
    assert.equal((await clientOf(owner).ask()).text, 'OK');
    assert.deepEqual(states(owner.served), ['running', 'completed']);
  });

  it('replaces a damaged file', async () => {
    const { generation } = await store.current();
    await writeFile(join(stateDir, 'gateway', String(generation), 'endpoint.json'), '{"version":1,"po');
    assert.equal((await clientOf(await openWindow()).ask()).text, 'OK');
  });

  it('shows a request in every window, and has only the owner record it', async () => {
    const [owner, follower] = [await openWindow(), await openWindow()];
    await clientOf(follower).ask();
    await until(() => follower.activities.length === 2);
    assert.deepEqual(states(owner.served), ['running', 'completed']);
    assert.deepEqual(owner.activities, owner.served);
    assert.deepEqual(follower.activities, JSON.parse(JSON.stringify(owner.served)));
    assert.deepEqual(follower.served, []);
  });

  it('streams activity to no one without the token', async () => {
    const { endpoint } = await openWindow();
    assert.equal((await fetch(`http://127.0.0.1:${endpoint.port}/switchboard/activity`)).status, 401);
  });

  it('hands the port on as owners close, down to the last window', async () => {
    const windows = [await openWindow(), await openWindow(), await openWindow()];
    const client = clientOf(windows[0]);
    for (let left = windows.length; left > 0; left--) {
      const owner = await until(() => windows.find(({ isOwner }) => isOwner));
      await client.ask();
      await owner.close();
      assert.deepEqual([states(owner.served), owner.endpoints.length], [['running', 'completed'], 1]);
    }
    await assert.rejects(client.ask(), { code: 'ECONNREFUSED' });
  });

  it('takes over from a killed owner, and ends the requests that died with it', async () => {
    const owner = await openWindowProcess();
    mock.reply({ handle() {} });
    const lost = assert.rejects(clientOf(owner).ask());
    await until(() => mock.last);
    const late = await openWindow();
    await until(() => late.activities.length);
    assert.deepEqual([owner.isOwner, late.isOwner], [true, false]);

    owner.child.kill('SIGKILL');
    await lost;
    await until(() => late.isOwner);
    assert.deepEqual(states(late.activities), ['running', 'cancelled']);
    assert.deepEqual(late.endpoints, [owner.endpoint]);
    assert.equal((await clientOf(owner).ask()).text, 'OK');
  });

  (isPosix ? it : it.skip)('waits for a busy owner instead of moving', async () => {
    const owner = await openWindowProcess();
    owner.child.kill('SIGSTOP');
    const joining = openWindow();
    // A silent stranger is given two tries.
    await storeCalls('hasLivingOwner', 3);
    owner.child.kill('SIGCONT');
    const window = await joining;
    assert.deepEqual([window.isOwner, window.endpoint], [false, owner.endpoint]);
  });

  const STRANGERS = {
    'a web server': () => http.createServer((_request, response) => response.end('hello')),
    'a server of another protocol': () => net.createServer((socket) => socket.write('220 ready\r\n')),
    'a server that never answers': () => net.createServer(),
  };
  for (const [name, createStranger] of Object.entries(STRANGERS)) {
    it(`moves every window away from ${name}, which never hears a token`, async () => {
      const old = await freeEndpoint();
      const heard = await squat(old.port, createStranger());
      const windows = await Promise.all([openWindow(), openWindow(), openWindow()]);
      const { port, token } = windows[0].endpoint;
      assert.ok(port !== old.port && token !== old.token);
      for (const window of windows) assert.deepEqual(window.endpoints, [{ port, token }]);
      assert.match(heard(), /^GET \/switchboard\/proof/);
      assert.ok(!heard().includes(old.token) && !heard().includes(token));
      assert.equal((await new GatewayClient(port, old.token).send('GET', '/models')).status, 401);
    });
  }

  it("takes another install's gateway for a stranger", async () => {
    const other = await openWindow();
    const ourDir = join(stateDir, 'second');
    const ours = await new EndpointStore(join(ourDir, 'gateway')).current();
    const text = JSON.stringify({ version: 1, port: other.endpoint.port, token: ours.token });
    await writeFile(join(ourDir, 'gateway/1/endpoint.json'), text);
    const window = await rig.own(joinAsWindow(ourDir, settings));
    assert.ok(window.isOwner && window.endpoint.port !== other.endpoint.port);
  });

  it('accepts no proof that was made for another port', async () => {
    const real = (await openWindow()).endpoint;
    const relay = net.createServer((socket) => {
      const onward = net.connect(real.port, '127.0.0.1').on('error', () => {});
      socket.on('data', (bytes) => onward.write(String(bytes).replace(/(127\.0\.0\.1):\d+/, `$1:${real.port}`)));
      onward.pipe(socket);
    });
    const heard = await squat(0, relay);
    assert.equal(await followHolder({ port: relay.address().port, token: real.token }, () => {}), 'stranger');
    assert.ok(!heard().includes(real.token));
  });

  it('sends the token on no connection but the one that gave the proof', async () => {
    const endpoint = await freeEndpoint();
    const prove = serveFollowers(endpoint, () => []).endpoints['GET /switchboard/proof'].handle;
    const leavesAfterProof = http.createServer((request, response) => {
      void prove(request, response.setHeader('connection', 'close'));
    });
    let connections = 0;
    await squat(
      endpoint.port,
      leavesAfterProof.on('connection', () => connections++),
    );
    assert.equal(await followHolder(endpoint, () => {}), 'silent');
    assert.equal(connections, 1);
  });

  it('has running windows follow a move that another one made', async () => {
    const windows = [await openWindow(), await openWindow()];
    await store.replace(await store.current());
    await until(() => windows.every(({ endpoints }) => endpoints.length === 2));
    assert.deepEqual(windows[0].endpoint, windows[1].endpoint);
    assert.equal(windows[0].endpoint.token, (await store.current()).token);
    assert.equal((await clientOf(windows[1]).ask()).text, 'OK');
  });
});
