import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { tryParseJson } from '../../src/core/json.ts';
import { codexRequest } from './requests.ts';

const TERMINAL = /^response\.(completed|failed|incomplete)$/;

/** Talks to a gateway, in this process or another, as Codex would. */
export class GatewayClient {
  constructor(
    public port,
    readonly token,
  ) {}

  get url() {
    return `http://127.0.0.1:${this.port}/v1`;
  }

  /** A request that the caller writes and ends. A header set to `undefined` is left out. */
  open(method, path, headers = {}) {
    const all = { 'content-type': 'application/json', 'x-switchboard-token': this.token, ...headers };
    const present = Object.entries(all).filter(([, value]) => value !== undefined);
    return request(this.url + path, { method, headers: Object.fromEntries(present), agent: false });
  }

  /** Any request under `/v1`, with its reply as `{ status, headers, raw, json }`. */
  async send(method, path, body = undefined, headers = {}) {
    const outgoing = this.open(method, path, headers);
    outgoing.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    const [response] = await once(outgoing, 'response');
    const raw = await readText(response);
    return { status: response.statusCode, headers: response.headers, raw, json: tryParseJson(raw) };
  }

  /** Posts a whole body, and checks that the reply is a stream with exactly one terminal event, at its end. */
  async post(body, headers = {}) {
    const reply = await this.send('POST', '/responses', body, headers);
    assert.equal(reply.status, 200, reply.raw);
    return { ...reply, ...readStream(reply.raw) };
  }

  /** Posts `codexRequest(input, fields)`, however it may end. */
  attempt(input = undefined, fields = {}, headers = {}) {
    return this.post(codexRequest(input, fields), headers);
  }

  /** As `attempt`, and checks that the response completed. */
  async ask(input = undefined, fields = {}, headers = {}) {
    const reply = await this.attempt(input, fields, headers);
    assert.equal(reply.ending, 'completed', JSON.stringify(reply.error ?? reply.terminal));
    return reply;
  }
}

export function readStream(raw) {
  const events = raw
    .split(/\r?\n/)
    .filter((line) => line.startsWith('data:') && !line.endsWith('[DONE]'))
    .map((line) => JSON.parse(line.slice('data:'.length)));
  const terminal = events.at(-1);
  const terminals = events.filter(({ type }) => TERMINAL.test(type));
  assert.deepEqual(terminals, [terminal], `Expected one terminal event, last, in: ${events.map(({ type }) => type)}`);
  const ofType = (name) => events.filter(({ type }) => type === `response.${name}`);
  return {
    events,
    terminal,
    ending: terminal.type.slice('response.'.length),
    error: terminal.response.error,
    usage: terminal.response.usage,
    streamedText: ofType('output_text.delta')
      .map(({ delta }) => delta)
      .join(''),
    ...readItems(ofType('output_item.done').map(({ item }) => item)),
  };
}

export function readItems(items) {
  const textIn = (type, partsOf) =>
    items
      .filter((item) => item.type === type)
      .flatMap(partsOf)
      .map((part) => part?.text ?? '')
      .join('');
  return {
    items,
    text: textIn('message', (item) => item.content),
    reasoning: textIn('reasoning', (item) => (item.summary?.length ? item.summary : item.content)),
    calls: items.filter((item) => item.call_id),
  };
}
