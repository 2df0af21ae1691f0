import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { AppServer } from './app-server.ts';
import { startChatGptAccount } from './chatgpt-account.ts';
import { startMcpServer } from './mcp-server.ts';

const CODEX = fileURLToPath(new URL('../../../node_modules/@openai/codex/bin/codex.js', import.meta.url));

/**
 * Real Codex in a throwaway home and working folder, pointed at `gateway` (`{ url, token }`) when one is given.
 * Options: `login` (a fake ChatGPT login, or its `{ claims }`), `mcp` (the `tiny` server), `model`, and `config` and `provider`:
 * more values for `config.toml` and for its provider table, under dotted keys. `catalog` changes fields of every
 * model that the gateway lists, so that Codex sends the requests it would send to another kind of model.
 */
export async function createCodex(gateway = undefined, options = {}) {
  const root = await realpath(await mkdtemp(join(tmpdir(), 'switchboard-codex-')));
  const codex = new Codex(root);
  await Promise.all([codex.codexHome, codex.cwd].map((path) => mkdir(path, { recursive: true })));
  if (options.login) {
    codex.account = await startChatGptAccount(codex.codexHome, options.login.claims);
    Object.assign(codex.env, codex.account.env);
  }
  if (options.mcp) codex.mcp = await startMcpServer();
  const config = configOf(gateway, options, codex);
  if (options.catalog) {
    const { models } = (await gateway.send('GET', '/models')).json;
    config.model_catalog_json = join(root, 'catalog.json');
    await writeFile(
      config.model_catalog_json,
      JSON.stringify({ models: models.map((entry) => ({ ...entry, ...options.catalog })) }),
    );
  }
  const lines = Object.entries(config).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  await writeFile(join(codex.codexHome, 'config.toml'), lines.join(''));
  return codex;
}

function configOf(gateway, { model = 'switchboard/auto', config, provider }, { account, mcp }) {
  const table = gateway && {
    name: 'Switchboard',
    base_url: gateway.url,
    model_catalog_url: `${gateway.url}/models`,
    'http_headers.x-switchboard-token': gateway.token,
    requires_openai_auth: Boolean(account),
    ...provider,
  };
  return {
    approval_policy: 'never',
    sandbox_mode: 'danger-full-access',
    check_for_update_on_startup: false,
    'analytics.enabled': false,
    'features.plugins': false,
    'features.apps': false,
    'features.shell_snapshot': false,
    ...(account && { chatgpt_base_url: account.baseUrl }),
    ...(mcp && {
      'mcp_servers.tiny.url': mcp.url,
      'mcp_servers.tiny.required': true,
    }),
    ...(gateway && { model, model_provider: 'switchboard' }),
    ...Object.fromEntries(
      Object.entries(table ?? {}).map(([key, value]) => [`model_providers.switchboard.${key}`, value]),
    ),
    ...config,
  };
}

class Codex {
  running = new Set();

  constructor(readonly root) {
    this.home = join(root, 'home');
    this.codexHome = join(this.home, '.codex');
    this.cwd = join(root, 'project');
    const { PATH, SystemRoot } = process.env;
    this.env = {
      PATH,
      SystemRoot,
      HOME: this.home,
      USERPROFILE: this.home,
      CODEX_HOME: this.codexHome,
      NO_PROXY: '127.0.0.1',
    };
  }

  spawn(args, cwd = this.cwd) {
    const child = spawn(process.execPath, [CODEX, ...args], { cwd, env: this.env });
    this.running.add(child);
    child.on('exit', () => this.running.delete(child));
    return child;
  }

  /** Runs any Codex command to its end. */
  async run(args, cwd = this.cwd) {
    const child = this.spawn(args, cwd);
    child.stdin.end();
    const [stdout, stderr, [code]] = await Promise.all([
      readText(child.stdout),
      readText(child.stderr),
      once(child, 'exit'),
    ]);
    return { stdout, stderr, code };
  }

  /** `codex exec --json ...args`. `answer` is the last message; `error` is set when the turn failed. */
  async exec(...args) {
    const run = await this.run(['exec', '--skip-git-repo-check', '--json', ...args]);
    const events = run.stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    const last = (name) => events.findLast(({ type }) => type === name);
    const items = events.filter(({ type }) => type === 'item.completed').map(({ item }) => item);
    return {
      ...run,
      events,
      items,
      threadId: last('thread.started')?.thread_id,
      answer: items.findLast(({ type }) => type === 'agent_message')?.text,
      usage: last('turn.completed')?.usage,
      error: last('turn.failed')?.error.message ?? (run.code ? run.stderr : undefined),
    };
  }

  resume(threadId, ...args) {
    return this.exec('resume', threadId, ...args);
  }

  /** A `codex app-server`, as the Codex extension runs it, ready for requests. */
  async appServer() {
    const server = new AppServer(this.spawn(['app-server']), this.cwd);
    await server.initialize();
    return server;
  }

  read(file) {
    return readFile(join(this.cwd, file), 'utf8');
  }

  async write(file, content) {
    await writeFile(join(this.cwd, file), content);
    return join(this.cwd, file);
  }

  async close() {
    await Promise.all([...this.running].map((child) => child.kill() && once(child, 'exit')));
    await this.account?.close();
    await this.mcp?.close();
    await rm(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
