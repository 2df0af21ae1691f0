import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTick } from 'node:timers/promises';
import { zstdDecompressSync } from 'node:zlib';
import { tryParseJson } from '../../../src/core/json.ts';
import { listen, shutDown } from '../loopback.ts';
import { anthropic } from './anthropic.ts';
import { chat } from './chat.ts';
import { demand, Refusal } from './dialect.ts';
import { google } from './google.ts';
import { azure, chatgpt, responses } from './responses.ts';

const APIS = { chat, responses, azure, anthropic, google, chatgpt };
const FACTS = { contextWindow: 200_000, images: true, reasoning: true };
const USAGE = { input: 100, cached: 0, cacheWrite: 0, output: 20, reasoning: 0 };

/** One for each adapter. `chatgpt` is the Responses adapter in `forward` mode. */
export const DIALECTS = ['chat', 'responses', 'azure', 'anthropic', 'google'];
export const DIALECT_PAIRS = DIALECTS.flatMap((from) => DIALECTS.filter((to) => to !== from).map((to) => [from, to]));
export const TRANSLATED_DIALECTS = ['chat', 'anthropic', 'google'];

/**
 * A provider on loopback that refuses what the real API refuses.
 *
 * Options: `key`, `auth`, `port`, `script`, `models` (ids, or facts by id), `variant` (Chat: deepseek, kimi, mistral,
 * openrouter), `settings` (added to the provider's entry) and `strict: false` (to skip the checks of the body).
 *
 * A reply is a text, a function of the request, or an object with any of:
 * - `text`, `reasoning`, `search: { query, url, title }`, `usage: { input, cached, cacheWrite, output, reasoning }`
 * - `calls: [{ name, args | input | json, id? }]`: `name` is Codex's name for the tool, or a test of a declared one;
 *   `input` is a freeform tool's text; `json` is sent as it stands
 * - `finish`: stop, length, refusal, or the API's own word
 * - `error`: auth, model, context, quota, rate_limit, overloaded or server, in the API's own form
 * - `status`, `body`, `headers`: any HTTP reply
 * - `raw`: the bytes of a stream; `edit(frames)`: changes the scripted stream
 * - `splits`: the offsets at which to break the stream, or a function of its length that gives them
 * - `handle({ response, frames, request })`: writes the reply itself
 */
export async function startMockProvider(dialect, options = {}) {
  const mock = new MockProvider(dialect, options);
  mock.port = await listen(mock.server, options.port);
  return mock;
}

class MockProvider {
  /** Requests for a turn, refused ones included: `{ path, headers, raw, body, model, refusal, ...the neutral view }`. */
  requests = [];
  /** Every other request, such as a model list. */
  otherRequests = [];
  /** The signatures and encrypted blobs given out, each with what it stands for. */
  minted = new Map();
  state = {};
  queue = [];
  ids = 0;
  server = createServer({ noDelay: true }, (request, response) => {
    this.serve(request, response).catch((error) => response.destroy(error));
  });

  constructor(dialect, { models, ...options }) {
    const api = APIS[dialect];
    const given = models ?? api.variantModels?.[options.variant] ?? api.models;
    const entries = Array.isArray(given) ? given.map((id) => [id, {}]) : Object.entries(given);
    const key = `sk-${dialect}-${randomBytes(12).toString('hex')}`;
    Object.assign(this, { dialect, api, key, auth: api.auth ?? 'key', strict: true, script: 'OK' }, options);
    this.models = Object.fromEntries(entries.map(([id, facts]) => [id, { ...FACTS, ...facts }]));
    this.model = entries[0][0];
  }

  get origin() {
    return `http://127.0.0.1:${this.port}`;
  }

  get baseUrl() {
    return this.origin + this.api.basePath;
  }

  /** This provider's entry in `switchboard.providers`. */
  get entry() {
    const { variant: preset, baseUrl, auth, models } = this;
    return { ...(preset && { preset }), adapter: this.api.adapter, baseUrl, auth, models, ...this.settings };
  }

  get last() {
    return this.requests.at(-1);
  }

  get refusals() {
    return this.requests.flatMap(({ refusal }) => refusal ?? []);
  }

  /** Queues replies. Once they are used up, `script` answers. */
  reply(...replies) {
    this.queue.push(...replies);
    return this;
  }

  close() {
    return shutDown(this.server);
  }

  nextId(prefix) {
    return prefix + String(++this.ids).padStart(3, '0') + this.port;
  }

  mint(meaning, prefix = 'Eq') {
    const token = prefix + randomBytes(48).toString('hex').slice(prefix.length);
    this.minted.set(token, meaning);
    return token;
  }

  async serve(incoming, response) {
    const { method, url: path, headers } = incoming;
    const sent = await buffer(incoming);
    const raw = headers['content-encoding'] === 'zstd' && this.auth === 'forward' ? zstdDecompressSync(sent) : sent;
    const request = {
      method,
      path,
      headers,
      raw,
      sentBytes: sent.length,
      body: tryParseJson(raw.toString()),
      closed: false,
    };
    response.on('close', () => Object.assign(request, { closed: true }));
    const turn = method === 'POST' && this.api.turnPath.exec(path);
    (turn ? this.requests : this.otherRequests).push(request);
    try {
      demand(this.auth === 'none' || this.api.isAuthorised(headers, this), ...this.failure('auth'));
      if (!turn) return sendJson(response, 200, this.answerOther(request));
      this.read(request, turn.groups);
    } catch (error) {
      // Anything else thrown while reading means that the body has a shape which the API does not know.
      const refusal = error instanceof Refusal ? error : new Refusal(`Invalid request: ${error.message}`);
      request.refusal = refusal.message;
      return this.refuse(response, refusal);
    }
    const next = this.queue.shift() ?? this.script;
    const reply = typeof next === 'function' ? await next(request) : next;
    await this.answer(typeof reply === 'string' ? { text: reply } : reply, request, response);
  }

  failure(kind) {
    const [status, message, code] = this.api.failures[kind];
    return [message, status, code];
  }

  refuse(response, refusal, headers = {}) {
    sendJson(response, refusal.status, this.api.errorBody(refusal, this), headers);
  }

  answerOther({ method, path }) {
    const [pathname] = path.split('?');
    if (method === 'GET' && pathname === (this.api.listPath ?? '/v1/models'))
      return this.api.list(Object.entries(this.models), path, this);
    const endpoint =
      this.api.adapter === 'openai-responses' && method === 'POST' && pathname.replace(this.api.basePath, '');
    if (/^\/images\/(generations|edits)$/.test(endpoint)) return { created: 1, data: [{ b64_json: this.image ?? '' }] };
    demand(endpoint === '/alpha/search', `Unknown path ${pathname}`, 404);
    return { output: 'Search results.' };
  }

  read(request, route) {
    demand(request.body, 'The body is not valid JSON.');
    request.model = route?.model ?? request.body.model;
    request.streams = Boolean(route?.stream ?? request.body.stream);
    demand(Object.hasOwn(this.models, request.model), ...this.failure('model'));
    if (this.strict) this.api.check(request, this);
    const { system, turns, ...view } = this.api.view(request, this);
    Object.assign(request, view, {
      system,
      turns,
      text: [system, ...turns.map(({ text }) => text)].join('\n'),
      prompt: turns.findLast(({ role }) => role === 'user')?.text ?? '',
      calls: turns.flatMap(({ calls }) => calls),
      results: turns.filter(({ role }) => role === 'tool'),
      images: turns.flatMap(({ images }) => images),
    });
  }

  async answer(reply, request, response) {
    if (reply.error) return this.refuse(response, new Refusal(...this.failure(reply.error)), reply.headers);
    if (reply.status) return sendJson(response, reply.status, reply.body, reply.headers);
    request.usage = { ...USAGE, ...(reply.usage ?? request.usage) };
    const calls = (reply.calls ?? []).map((call) => resolveCall(call, request.tools));
    const complete = { text: '', reasoning: '', finish: 'stop', ...reply, calls, usage: request.usage };
    const { whole, frames } = this.api.render(complete, request, this);
    if (reply.handle) return reply.handle({ response, frames, request });
    if (!request.streams && reply.raw === undefined) return sendJson(response, 200, whole, reply.headers);
    const bytes = Buffer.from(reply.raw ?? (reply.edit?.(frames) ?? frames).join(''));
    response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
    const { splits = [] } = reply;
    let start = 0;
    for (const end of typeof splits === 'function' ? splits(bytes.length) : splits) {
      response.write(bytes.subarray(start, end));
      start = end;
      await nextTick();
    }
    response.end(bytes.subarray(start));
  }
}

/** Finds the declared tool that a scripted call means, as a model would, whatever name it has on the wire. */
function resolveCall({ name, input, args = {}, json, id }, tools) {
  const tool =
    typeof name === 'function'
      ? tools.find(name)
      : (tools.find((tool) => tool.name === name) ?? tools.find((tool) => name && tool.name.endsWith(`_${name}`)));
  const [field = 'input'] = Object.keys(tool?.schema?.properties ?? {});
  const values = input === undefined ? args : { [field]: input };
  return { id, tool, name: tool?.name ?? String(name), input, args: values, json: json ?? JSON.stringify(values) };
}

function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
}
