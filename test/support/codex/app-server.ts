import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { until } from '../loopback.ts';

/** A JSON-RPC client of `codex app-server`. */
export class AppServer {
  /** Everything that the server has sent, replies and notifications alike. */
  messages = [];
  stderr = '';
  lastId = 0;
  /** How long to wait for a message, where the usual limit is too short. */
  limitMs = undefined;

  constructor(
    readonly child,
    readonly cwd,
  ) {
    createInterface(child.stdout).on('line', (line) => this.messages.push(JSON.parse(line)));
    child.stderr.on('data', (chunk) => {
      this.stderr += chunk;
    });
  }

  async initialize() {
    await this.request('initialize', {
      clientInfo: { name: 'switchboard_tests', version: '1' },
      capabilities: { experimentalApi: true },
    });
    this.write({ method: 'initialized' });
  }

  write(message) {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** The first message from index `from` on that passes the test. */
  waitFor(test, from = 0) {
    return until(
      () => {
        if (this.child.exitCode !== null) throw new Error(`codex app-server ended: ${this.stderr}`);
        return this.messages.slice(from).find(test);
      },
      `a message from codex app-server: ${test}`,
      this.limitMs,
    );
  }

  async request(method, params = {}) {
    const id = ++this.lastId;
    this.write({ id, method, params });
    const { result, error } = await this.waitFor(
      (message) => message.id === id && !message.method,
      this.messages.length,
    );
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async startThread(params = {}) {
    return (await this.request('thread/start', { cwd: this.cwd, ...params })).thread.id;
  }

  /** Runs a turn to its end. `input` is a prompt or a list of Codex's input items. */
  turn(threadId, input, params = {}) {
    const items = typeof input === 'string' ? [{ type: 'text', text: input }] : input;
    return this.complete('turn/start', { threadId, input: items, ...params });
  }

  compact(threadId) {
    return this.complete('thread/compact/start', { threadId });
  }

  /** Sends a request that starts a turn, and returns `{ status, error, answer, items, notifications }` at its end. */
  async complete(method, params) {
    const from = this.messages.length;
    const isOurs = (name) => (message) => message.method === name && message.params.threadId === params.threadId;
    await this.request(method, params);
    const { turn } = (await this.waitFor(isOurs('turn/completed'), from)).params;
    const notifications = this.messages.slice(from).filter((message) => message.method);
    const items = notifications.filter(isOurs('item/completed')).map((message) => message.params.item);
    const answer = items.findLast(({ type }) => type === 'agentMessage')?.text;
    return { status: turn.status, error: turn.error ?? undefined, answer, items, notifications };
  }

  async close() {
    if (this.child.exitCode === null && this.child.kill()) await once(this.child, 'exit');
  }
}
