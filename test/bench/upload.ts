// What a step of a thread uploads to OpenAI: through the gateway, and from plain Codex, each over a WebSocket.
import { createCodex } from '../support/codex/index.ts';
import { startGateway } from '../support/gateway.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { acceptWebSockets } from '../support/mocks/websocket.ts';
import { DAY, workThrough } from './day.ts';

const MODEL = 'gpt-5.5';
const SHAPES = {
  'Working day': DAY,
  'Eight threads of two prompts': { ...DAY, threads: 8, prompts: 2 },
  'Sixteen threads of one step': { ...DAY, threads: 16, prompts: 1, steps: 1 },
};

function plainCodex(mock) {
  const table = {
    name: 'Plain',
    base_url: mock.baseUrl,
    experimental_bearer_token: mock.key,
    supports_websockets: true,
  };
  const config = Object.fromEntries(
    Object.entries(table).map(([key, value]) => [`model_providers.plain.${key}`, value]),
  );
  return createCodex(undefined, { config: { ...config, model: MODEL, model_provider: 'plain' } });
}

/** As in the editor, the gateway knows Codex's own entries, so both get the same prompt and tools. */
async function gatewayFor(mock) {
  const codex = await createCodex();
  const { models } = JSON.parse((await codex.run(['debug', 'models', '--bundled'])).stdout);
  await codex.close();
  return startGateway({ providers: { openai: mock } }, { known: { codexEntries: models } });
}

async function kilobytesPerStep(shape, { isPlain = false, refusal = undefined }) {
  const mock = await startMockProvider('responses', { models: [MODEL], settings: { preset: 'openai', models: {} } });
  const front = Object.assign(acceptWebSockets(mock), { refusal });
  const gateway = isPlain ? undefined : await gatewayFor(mock);
  const codex = await (isPlain ? plainCodex(mock) : createCodex(gateway));
  try {
    await workThrough(codex, mock, shape);
    return front.uploaded / mock.requests.length / 1000;
  } finally {
    await codex.close();
    await gateway?.close();
    front.close();
    await mock.close();
  }
}

export async function measureUpload() {
  const rows = [];
  for (const [name, shape] of Object.entries(SHAPES)) {
    const [ours, plain] = [await kilobytesPerStep(shape, {}), await kilobytesPerStep(shape, { isPlain: true })];
    const http = await kilobytesPerStep(shape, { refusal: 426 });
    rows.push({ shape: name, 'KB a step': ours.toFixed(2), 'plain Codex': plain.toFixed(2), 'over HTTP': http });
  }
  return rows;
}
