import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const BENCH = join(__dirname, 'gateway-bench.mjs');
const TOKEN = 'benchmark-token';
/** No provider id is one of the peer's presets, under which it would call the real vendor. */
const DIALECTS = {
  chat: { id: 'mchat', adapter: 'openai-chat', model: 'bench-chat', path: '/v1' },
  anthropic: { id: 'mclaude', adapter: 'anthropic', model: 'claude-sonnet-4-5', path: '' },
  gemini: { id: 'mgemini', adapter: 'google', model: 'gemini-2.5-pro', path: '' },
  responses: { id: 'mresponses', adapter: 'openai-responses', model: 'gpt-5', path: '/v1' },
};

const byDialect = (entry) =>
  Object.fromEntries(Object.entries(DIALECTS).map(([name, dialect]) => entry(dialect, name)));
const SLUGS = byDialect(({ id, model }, name) => [name, `${id}/${model}`]);

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export async function listening(port) {
  for (let tries = 0; tries < 600; tries++) {
    const socket = connect(port, '127.0.0.1');
    if (await once(socket, 'connect').catch(() => false)) return socket.destroy();
    await sleep(100);
  }
  throw new Error(`Nothing listens on port ${port}.`);
}

function switchboard({ folder, port, mockUrl }) {
  const settings = join(folder, 'settings.json');
  const providers = byDialect(({ id, adapter, model, path }) => [
    id,
    { adapter, baseUrl: mockUrl + path, models: { [model]: { images: true } } },
  ]);
  writeFileSync(settings, JSON.stringify({ 'switchboard.model': SLUGS.chat, 'switchboard.providers': providers }));
  const keys = byDialect(({ id }) => [`SWITCHBOARD_KEY_${id.toUpperCase()}`, 'mock-key']);
  return {
    command: [process.execPath, join(__dirname, '../../dist/serve.js'), '--settings', settings, '--port', port],
    env: { SWITCHBOARD_TOKEN: TOKEN, ...keys },
  };
}

const floor =
  (mode) =>
  ({ port, mockUrl }) => ({
    command: [process.execPath, join(__dirname, 'pipe.mjs'), port, new URL(mockUrl).port, mode],
    upstreamDialect: 'responses',
  });

function opencodex({ folder, port, mockUrl, peer }) {
  const providers = byDialect(({ id, adapter, model, path }) => [
    id,
    {
      ...{ adapter, baseUrl: mockUrl + path, authMode: 'key', apiKey: 'mock', allowPrivateNetwork: true },
      ...{ liveModels: false, models: [model], modelInputModalities: { [model]: ['text', 'image'] } },
    },
  ]);
  const config = {
    ...{ port, hostname: '127.0.0.1', defaultProvider: 'mchat', openaiProviderTierVersion: 2, providers },
    ...{ codexAutoStart: false, codexShimAutoRestore: false, syncResumeHistory: false, websockets: false },
    catalogAutoRefresh: { enabled: false },
    claudeCode: { intercept: { enabled: false } },
    clientIntegrations: { codex: false, grok: false, 'claude-desktop': false },
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const switches = [
    'DO_NOT_TRACK',
    'OCX_DISABLE_UPDATE_CHECK',
    'OCX_DISABLE_CHILD_CACHE_FILL',
    'OCX_NO_DESKTOP_HANDOFF',
    'OPENCODEX_DISABLE_ORPHAN_CLEANUP',
  ];
  return {
    command: [process.execPath, join(peer, 'bin/ocx.mjs'), 'start', '--port', port],
    env: {
      CODEX_HOME: mkdtempSync(join(folder, 'codex-')),
      OPENCODEX_HOME: folder,
      OCX_TELEMETRY: '0',
      ...Object.fromEntries(switches.map((name) => [name, '1'])),
    },
    // Its launcher is left out of the count, in the peer's favour.
    meteredPid: (pid) => Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10),
  };
}

/** One interleaved run of Switchboard, three floors and, if `peer` names its folder, opencodex. Then their cold starts. */
export async function compareGateways({ peer, flags = [] }) {
  const root = mkdtempSync(join(tmpdir(), 'switchboard-bench-'));
  const mockPort = await freePort();
  const running = [];
  const launch = async ([program, ...args], env, port) => {
    const child = spawn(program, args, { env, stdio: 'ignore' });
    running.push(child);
    await listening(port);
    return child.pid;
  };
  const stopDownTo = (count) => Promise.all(running.splice(count).map((child) => child.kill() && once(child, 'exit')));
  const list = join(root, 'gateways.json');
  const bench = (args, env) =>
    execFileSync(process.execPath, [BENCH, '--port', mockPort, '--gateways', list, ...args], { env, encoding: 'utf8' });
  try {
    await launch([process.execPath, BENCH, 'mock', '--port', mockPort], {}, mockPort);
    const entrants = [];
    const floors = { pipe: floor('pipe'), hold: floor('hold'), parse: floor('parse') };
    for (const [name, describe] of Object.entries({ switchboard, ...floors, ...(peer && { opencodex }) })) {
      const [folder, port] = [mkdtempSync(join(root, 'home-')), await freePort()];
      const {
        command,
        env: own,
        upstreamDialect,
        meteredPid = (pid) => pid,
      } = describe({ folder, port, peer, mockUrl: `http://127.0.0.1:${mockPort}` });
      const env = { HOME: folder, ...own };
      const pid = meteredPid(await launch(command, env, port));
      const url = `http://127.0.0.1:${port}/v1/responses`;
      entrants.push({ name, url, pid, token: TOKEN, models: SLUGS, upstreamDialect, command, env });
    }
    writeFileSync(list, JSON.stringify(entrants));
    bench(['run', '--json', join(root, 'report.json'), ...flags], {});
    await stopDownTo(1);
    const cold = entrants.map(({ name, command, env }) => [
      name,
      JSON.parse(bench(['cold', '--name', name, '--', ...command], env)).coldStartMs,
    ]);
    return { ...JSON.parse(readFileSync(join(root, 'report.json'), 'utf8')), coldStartMs: Object.fromEntries(cold) };
  } finally {
    await stopDownTo(0);
    rmSync(root, { recursive: true, force: true });
  }
}
