import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { publishBehindProxy } from '../real-editor/support/remote-provider.ts';
import { until } from '../support/loopback.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

describe('the gateway without an editor', () => {
  const rig = useRig();

  it('follows its settings file, as people save it, and names the line of a fault', async () => {
    const [home, away] = [await rig.mock('chat'), await rig.mock('anthropic')];
    const gateway = await rig.own(startServeProcess({ home, away }));
    const save = (...lines) => writeFile(join(gateway.folder, 'settings.json'), `\ufeff${lines.join('\r\n')}`);
    home.script = 'From home';
    away.script = 'From away';
    assert.equal((await gateway.ask()).text, 'From home');

    const providers = `"switchboard.providers": ${JSON.stringify({ away: away.entry, keyless: home.entry })},`;
    await save('{ // mine', `"switchboard.model": "away/${away.model}",`, providers, '}');
    assert.equal((await gateway.ask()).text, 'From away');
    const keyless = await gateway.attempt('Hi', { model: `keyless/${home.model}` });
    assert.match(keyless.error.message, /Set SWITCHBOARD_KEY_KEYLESS/);

    await save('{', '"switchboard.model" "away/x"', '}');
    assert.match((await gateway.attempt()).error.message, /settings\.json: line 2 is not valid JSON/);
  });

  it('reaches a remote provider through HTTPS_PROXY on one connection, and hangs up on a cancel', async () => {
    const mock = await rig.mock('chat');
    const { baseUrl, proxy, env: store } = await rig.own(publishBehindProxy(mock.server));
    const remote = { model: mock.model, key: mock.key, entry: { ...mock.entry, baseUrl } };
    const env = { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: store.SSL_CERT_FILE };
    const gateway = await rig.own(startServeProcess({ remote }, { env }));

    mock.reply(
      'One',
      { error: 'auth' },
      { text: 'Never', handle: ({ response, frames }) => response.write(frames[0]) },
    );
    assert.equal((await gateway.ask()).text, 'One');
    assert.match((await gateway.attempt()).error.message, /refused the key/);
    const request = gateway.open('POST', '/responses').on('error', () => {});
    request.end(JSON.stringify({ model: 'switchboard/auto', input: 'Hi', stream: true }));
    await until(() => mock.requests.length === 3);
    assert.deepEqual(proxy.asked, ['llm.test:443']);
    request.destroy();
    await until(() => mock.last.closed);
  });
});
