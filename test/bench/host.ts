// Measures the packaged extension inside a real extension host, with its providers behind TLS.
// Alone: `npm run package && npx tsx test/bench/host.ts [seconds between turns]`.
import { setTimeout as sleep } from 'node:timers/promises';
import { startEditor } from '../real-editor/support/editor.ts';
import { publishBehindProxy } from '../real-editor/support/remote-provider.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { startTlsFront } from '../support/private-network.ts';
import { call, result, user } from '../support/requests.ts';

const RUNS = 5;
const MODEL_COUNT = 500;
const THREAD_BYTES = 10_000_000;
const STEP_BYTES = 20_000;
const TURNS = 10;

const round = (ms) => Math.round(ms * 10) / 10;
const median = (values) => round(values.toSorted((a, b) => a - b)[values.length >> 1]);

/** Times in milliseconds. With the default gap it takes about four minutes. */
export async function measureHost(gapSeconds = 20) {
  const models = Object.fromEntries(
    Array.from({ length: MODEL_COUNT }, (_, index) => [`model-${index}`, { contextWindow: 10_000_000 }]),
  );
  const mock = await startMockProvider('chat', { auth: 'none', strict: false, models });
  const network = await publishBehindProxy(mock.server);
  const direct = await startTlsFront(mock.server, network.certificate);
  const editor = await startEditor({
    dormant: true,
    env: network.env,
    settings: {
      ...network.settings,
      'http.noProxy': [`llm.test:${direct.port}`],
      'switchboard.model': 'proxied/model-0',
      'switchboard.providers': {
        // Its models come from its list, as they do for a router.
        proxied: { ...mock.entry, baseUrl: network.baseUrl, models: { 'model-0': models['model-0'] } },
        direct: { ...mock.entry, baseUrl: `https://llm.test:${direct.port}/v1`, models: {} },
      },
    },
  });
  try {
    const window = await editor.openWindow();
    const fronts = { proxied: network.front, direct };
    let handshakesBefore;
    const activation = await measureActivation(window, () => {
      handshakesBefore = { proxied: network.front.handshakes, direct: direct.handshakes };
    });
    const gateway = await editor.serving();
    return {
      vscode: await window.inHost((vscode) => vscode.version),
      ...activation,
      ...(await measurePicker(window)),
      ...(await measureStalls(window, gateway, mock)),
      handshakes: await countHandshakes(gateway, fronts, handshakesBefore, gapSeconds),
    };
  } finally {
    await editor.stop();
    direct.close();
    await Promise.all([network.close(), mock.close()]);
  }
}

/** `activateMs` is loading the entry and running `activate`. The others include the next second, when the rest starts. */
async function measureActivation(window, onNewHost) {
  const runs = [];
  for (let run = 0; run < RUNS; run++) {
    if (run > 0) await window.reload();
    onNewHost();
    await sleep(2000);
    runs.push(await window.inHost(activateInHost));
  }
  return Object.fromEntries(Object.keys(runs[0]).map((name) => [name, median(runs.map((run) => run[name]))]));
}

async function activateInHost(vscode) {
  // Stands in for a name server, for the provider that is reached without the proxy.
  const dns = require('node:dns');
  const { lookup } = dns;
  dns.lookup = (name, ...rest) => lookup(name === 'llm.test' ? '127.0.0.1' : name, ...rest);

  const extension = vscode.extensions.getExtension('switchboard.switchboard');
  if (extension.isActive) throw new Error('The extension was activated before it could be timed.');
  const delays = require('node:perf_hooks').monitorEventLoopDelay({ resolution: 1 });
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  delays.enable();
  // The monitor counts from its first tick.
  await pause(10);
  const start = performance.eventLoopUtilization();
  await extension.activate();
  const activateMs = performance.eventLoopUtilization(start).active;
  await pause(1000);
  delays.disable();
  return {
    activateMs,
    startupBusyMs: performance.eventLoopUtilization(start).active,
    stallStartupMs: delays.max / 1e6,
  };
}

/** From the click on the status bar to the first model's row. */
async function measurePicker(window) {
  await window.status('model-0');
  const times = [];
  async function open() {
    times.push(
      await window.statusItem.locator('a').evaluate(async (item) => {
        const start = performance.now();
        item.click();
        const rows = document.getElementsByClassName('quick-input-list-entry');
        while (![...rows].some((row) => row.checkVisibility() && row.textContent.includes('model-'))) {
          await new Promise((resolve) => setTimeout(resolve));
        }
        return performance.now() - start;
      }),
    );
  }
  const stalls = [];
  for (let run = 0; run <= RUNS; run++) {
    stalls.push(await longestStall(window, open));
    await window.page.keyboard.insertText(`model-${MODEL_COUNT - 1}`);
    await window.row(`model-${MODEL_COUNT - 1}`).waitFor();
    await window.page.keyboard.press('Escape');
    await sleep(500);
  }
  return { pickerFirstMs: round(times[0]), pickerMs: median(times.slice(1)), stallPickerMs: round(stalls[0]) };
}

async function longestStall(window, work) {
  await window.inHost(() => {
    globalThis.delays = require('node:perf_hooks').monitorEventLoopDelay({ resolution: 1 });
    globalThis.delays.enable();
  });
  await work();
  return window.inHost(() => globalThis.delays.disable() && globalThis.delays.max / 1e6);
}

async function measureStalls(window, gateway, mock) {
  function longestStallIn(input, thread) {
    mock.requests.length = 0;
    return longestStall(window, () => gateway.ask(input, { prompt_cache_key: thread }, { 'thread-id': thread }));
  }
  const output = (id) => `${id}: const text = "a line of source code, as a tool prints it";\n`.repeat(400);
  const step = (id) => [call(`call_${id}`), result(`call_${id}`, output(id).slice(0, STEP_BYTES))];
  const input = [
    user('Read the project'),
    ...Array.from({ length: THREAD_BYTES / STEP_BYTES }, (_, id) => step(id)).flat(),
  ];

  const firstEver = await longestStallIn('Hello', 'short');
  const first = await longestStallIn(input, 'long');
  const growing = [];
  for (let turn = 0; turn < TURNS * 2; turn++) {
    input.push(...step(`new${turn}`));
    growing.push(await longestStallIn(input, 'long'));
  }
  return {
    stallFirstTurnMs: round(firstEver),
    stallUnmemoisedMs: round(first),
    stallGrowingMedianMs: median(growing),
    stallGrowingMaxMs: round(Math.max(...growing)),
  };
}

/** All of this extension host's handshakes, so the one that made the connection is counted. */
async function countHandshakes(gateway, fronts, before, gapSeconds) {
  for (let turn = 0; turn < TURNS; turn++) {
    if (turn > 0) await sleep(gapSeconds * 1000);
    for (const id of Object.keys(fronts)) await gateway.ask('Hello', { model: `${id}/model-0` });
  }
  return Object.fromEntries(Object.entries(fronts).map(([id, { handshakes }]) => [id, handshakes - before[id]]));
}

if (process.argv[1] === import.meta.filename) {
  void measureHost(process.argv[2] && Number(process.argv[2])).then(console.log);
}
