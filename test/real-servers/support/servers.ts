import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { listen, shutDown, until } from '../../support/loopback.ts';
import { puppet } from './puppet.ts';

// Where .ci/run installs them. Each has an environment of its own, since their copies of libggml clash.
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'switchboard-test');
const LLAMA_CPP = process.env.SWITCHBOARD_TEST_LLAMA_SERVER ?? join(CACHE, 'llama.cpp/bin/llama-server');
const OLLAMA = process.env.SWITCHBOARD_TEST_OLLAMA ?? join(CACHE, 'ollama/bin/ollama');

export const describeWithLlamaCpp = existsSync(LLAMA_CPP) ? describe : describe.skip;
export const describeWithOllama = existsSync(OLLAMA) ? describe : describe.skip;

class Server {
  log = '';
  model = 'puppet';

  async prepare() {
    this.home = await mkdtemp(join(tmpdir(), 'switchboard-server-'));
    const free = createServer();
    this.port = await listen(free);
    await shutDown(free);
    this.origin = `http://127.0.0.1:${this.port}`;
  }

  /** The server's entry in `switchboard.providers`, with nothing but its address added to the preset. */
  get entry() {
    return { preset: this.preset, baseUrl: this.origin };
  }

  spawn(program, args, env) {
    // A group of its own, so that the processes that run its models end with it.
    this.child = spawn(program, args, {
      detached: true,
      cwd: this.home,
      env: { HOME: this.home, OMP_NUM_THREADS: '1', ...env },
    });
    this.exited = once(this.child, 'exit');
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.on('data', (chunk) => {
        this.log += chunk;
      });
    }
  }

  /** Waits until it answers with `status`. */
  answers(status = 200) {
    return until(async () => {
      assert.equal(this.child.exitCode, null, this.log);
      return (await fetch(`${this.origin}/v1/models`).catch(() => undefined))?.status === status;
    }, `the server to answer ${status}`);
  }

  async call(path, body = undefined) {
    const response = await fetch(this.origin + path, body && { method: 'POST', body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, text);
    return JSON.parse(text);
  }

  async close() {
    try {
      process.kill(-this.child.pid, 'SIGKILL');
    } catch {
      // The test has already ended them.
    }
    await this.exited;
    await rm(this.home, { recursive: true, force: true });
  }
}

class LlamaCpp extends Server {
  preset = 'llamacpp';

  start(args) {
    this.spawn(LLAMA_CPP, ['--port', String(this.port), '--threads', '1', '--offline', ...args]);
  }
}

/** llama.cpp with the puppet, which takes `puppet`'s options. */
export async function startLlamaCpp(args = [], options = {}) {
  const server = await prepareLlamaCpp(options);
  server.start(['--model', 'puppet.gguf', '--alias', 'puppet', ...args]);
  await server.answers();
  return server;
}

/** Not yet started. `puppet.gguf` lies in its working folder. */
export async function prepareLlamaCpp(options = {}) {
  const server = new LlamaCpp();
  await server.prepare();
  await writeFile(join(server.home, 'puppet.gguf'), puppet(options));
  return server;
}

class Ollama extends Server {
  preset = 'ollama';
  model = 'puppet:latest';

  /** Adds a puppet. The options are `puppet`'s, and the rest are those of a Modelfile. */
  async create(
    model,
    { format = 'qwen35', context, parameters, ...modelfile } = { renderer: 'qwen3.5', parser: 'qwen3.5' },
  ) {
    const body = puppet({ format, context });
    const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`;
    await fetch(`${this.origin}/api/blobs/${digest}`, { method: 'POST', body });
    const files = { 'puppet.gguf': digest };
    await this.call('/api/create', {
      model,
      files,
      stream: false,
      parameters: { num_thread: 1, ...parameters },
      ...modelfile,
    });
  }

  /** The context that a model is loaded with. */
  async loadedContext(model = this.model) {
    return (await this.call('/api/ps')).models.find(({ name }) => name === model)?.context_length;
  }

  /** The context of each load so far. */
  get loads() {
    return [...this.log.matchAll(/Operation:commit .*?KvSize:(\d+)/g)].map(([, size]) => Number(size));
  }

  /** The size of each prompt so far, and how much of it was cached. Ollama tells that only in its log. */
  get prompts() {
    const slots = this.log.matchAll(/loading cache slot.* prompt=(\d+) used=(\d+)/g);
    return [...slots].map(([, input, cached]) => ({ input: Number(input), cached: Number(cached) }));
  }
}

export async function startOllama(env = {}) {
  const server = new Ollama();
  await server.prepare();
  server.spawn(OLLAMA, ['serve'], { OLLAMA_HOST: server.origin, OLLAMA_NO_CLOUD: '1', OLLAMA_DEBUG: '1', ...env });
  await server.answers();
  await server.create(server.model);
  return server;
}
