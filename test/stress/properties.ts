// What must hold for any input. The test suite runs each briefly, and `npm run fuzz` at length.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { distinctTools, ToolNames } from '../../src/core/conversation/tool-names.ts';
import { tryParseJson } from '../../src/core/json.ts';
import { openEnvelope, sealEnvelope } from '../../src/responses/envelope.ts';
import { readItems } from '../support/client.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { codexRequest, resultsFor, user } from '../support/requests.ts';
import * as any from './generators.ts';
import { editBytes, editValues, split, toJson } from './generators.ts';
import { modelOf, read } from './pipeline.ts';

const SYNTAX_ERROR = /not valid JSON|more text after/;

const bytesOf = (value, indent = '') => Buffer.from(toJson(value, indent));
const indent = fc.constantFrom('', '', ' ', '\r\t');

let threads = 0;
const loaded = new Map();
function model(dialect) {
  if (!loaded.has(dialect)) loaded.set(dialect, modelOf(dialect));
  return loaded.get(dialect);
}

/** Runs a plain turn that the provider answers with these bytes. */
export async function answerWith(dialect, chunks, status = 200) {
  const turn = await (await model(dialect)).run([bytesOf(codexRequest())], { chunks, status });
  assert.equal(turn.events.match(/^event: response\.(completed|failed|incomplete)$/gm).length, 1);
  return turn;
}

export const streamOf = async (dialect, reply) => Buffer.from((await (await model(dialect)).render(reply)).join(''));

/** A turn may fail, but what it hands Codex is what the model said, and it completes only with all of it. */
export function assertFaithful({ output, completed }, reply) {
  const { text, calls } = readItems(output);
  const made = calls.map((call) => call.input ?? JSON.parse(call.arguments));
  const meant = reply.calls.map((call) => call.input ?? { ...call.args });
  assert.deepEqual(made, completed ? meant : meant.slice(0, made.length));
  if (completed || text) assert.equal(text, reply.text);
}

/** Whatever entered the thread, the next turn must still go, on this model and on any other. */
async function assertThreadSurvives({ output }) {
  const kept = JSON.parse(JSON.stringify(output)).filter(isKeptByCodex);
  const body = [bytesOf(codexRequest([user('Go'), ...kept, ...resultsFor(kept)]))];
  for (const dialect of DIALECTS) assert.ifError((await (await model(dialect)).run(body)).error);
}

/** Codex drops a malformed item that a Responses provider sent, so only those that the gateway made are certain. */
const isKeptByCodex = ({ id, type }) => type === 'reasoning' || (typeof id === 'string' && id.includes('_sb'));

function editEvents(stream, edits) {
  const frames = stream.toString().trim().split('\n\n');
  const events = frames.map((frame) => tryParseJson(frame.slice(frame.indexOf('data: ') + 6)) ?? '[DONE]');
  const edited = editValues(events, edits).map((event) => {
    const name = typeof event?.type === 'string' && /^[\w.]+$/.test(event.type) ? `event: ${event.type}\n` : '';
    return `${name}data: ${event === '[DONE]' ? event : toJson(event)}\n\n`;
  });
  return Buffer.from(edited.join(''));
}

const streamProperties = (dialect) => ({
  [`${dialect}: a stream gives the same reply however it is split`]: fc.asyncProperty(
    any.reply,
    any.splitPoints,
    async (reply, points) => {
      const turn = await answerWith(dialect, split(await streamOf(dialect, reply), points));
      assert.ifError(turn.error);
      assertFaithful(turn, reply);
    },
  ),
  [`${dialect}: a stream that ends early completes only if all was said`]: fc.asyncProperty(
    any.reply,
    fc.noBias(fc.nat()),
    async (reply, end) => {
      const stream = await streamOf(dialect, reply);
      assertFaithful(await answerWith(dialect, [stream.subarray(0, end % stream.length)]), reply);
    },
  ),
  [`${dialect}: a damaged stream ends once, and leaves the thread usable`]: fc.asyncProperty(
    any.reply,
    any.valueEdits,
    fc.oneof(fc.constant([]), any.byteEdits),
    any.splitPoints,
    async (reply, values, bytes, points) => {
      const stream = editBytes(editEvents(await streamOf(dialect, reply), values), bytes);
      await assertThreadSurvives(await answerWith(dialect, split(stream, points)));
    },
  ),
});

export const PROPERTIES = {
  'the request parser agrees with JSON.parse': fc.asyncProperty(
    any.request,
    indent,
    any.byteEdits,
    async (value, spaces, edits) => {
      const bytes = editBytes(bytesOf(value, spaces), edits);
      const expected = tryParseJson(bytes.toString());
      const { request, error } = await read([bytes]);
      if (edits.length === 0) assert.ifError(error);
      if (expected === undefined) return assert.equal(error?.kind, 'request');
      if (error) return assert.doesNotMatch(error.message, SYNTAX_ERROR);
      const { input, ...fields } = expected;
      assert.deepEqual(request.raw, fields);
      const plain = await read([bytesOf({ input, model: 'a/b' })]);
      assert.deepEqual(request.items, plain.request.items);
    },
  ),

  'a damaged request is refused by field, or translated for every adapter': fc.asyncProperty(
    any.request,
    any.valueEdits,
    async (value, edits) => {
      const body = [bytesOf(editValues(value, edits))];
      const { error } = await read(body);
      if (error) return assert.deepEqual([error.kind, typeof error.details.param], ['request', 'string']);
      for (const dialect of DIALECTS) {
        const { sent, error } = await (await model(dialect)).run(body);
        assert.ifError(error);
        assert.ok(JSON.parse(sent[0]));
      }
    },
  ),

  'what is remembered of a thread changes none of its later requests': fc.asyncProperty(
    fc.constantFrom(...DIALECTS),
    any.request,
    indent,
    fc.array(fc.tuple(fc.nat(2), any.items, fc.oneof(fc.constant([]), any.byteEdits), any.splitPoints)),
    async (dialect, first, spaces, steps) => {
      const { run } = await model(dialect);
      const outcome = async (chunks, { threadId, memo } = {}) => {
        const { request, error } = await read(
          chunks.map((chunk) => Buffer.from(chunk)),
          memo,
        );
        return error?.kind ?? [request.history.folders, (await run(chunks, { threadId })).sent];
      };
      const remembered = { threadId: `thread-${threads++}`, memo: {} };
      let { input } = first;
      for (const [dropped, added, edits, points] of steps) {
        input = [...input.slice(0, input.length - (dropped === 2 ? 2 : 0)), ...added];
        const bytes = editBytes(bytesOf({ ...first, input }, spaces), edits);
        assert.deepEqual(await outcome(split(bytes, points), remembered), await outcome([bytes]));
      }
    },
  ),

  ...Object.assign({}, ...DIALECTS.map(streamProperties)),

  "a provider's error of any shape is explained": fc.asyncProperty(
    fc.constantFrom(...DIALECTS),
    fc.constantFrom(200, 302, 400, 401, 403, 422, 429, 500, 503),
    any.errorBody,
    async (dialect, status, body) => {
      const { error } = await answerWith(dialect, [bytesOf(body)], status);
      assert.match(error.message, /^acme/i);
      assert.ok(error.message.isWellFormed() && error.message.length < 1000);
    },
  ),

  'an envelope opens as it was sealed': fc.property(any.envelope, (contents) => {
    const sealed = sealEnvelope(contents);
    assert.match(sealed, /^[\w:-]+$/);
    assert.deepEqual(openEnvelope(sealed), JSON.parse(JSON.stringify(contents)));
  }),

  'a damaged envelope costs its own contents, not the thread': fc.asyncProperty(
    fc.constantFrom(...DIALECTS),
    any.reply,
    any.valueEdits,
    fc.oneof(fc.constant([]), any.byteEdits),
    async (dialect, reply, values, bytes) => {
      const { output } = await answerWith(dialect, [await streamOf(dialect, { ...reply, reasoning: 'Hm.' })]);
      for (const item of output.filter(({ encrypted_content }) => encrypted_content)) {
        const sealed = sealEnvelope(editValues(openEnvelope(item.encrypted_content), values));
        item.encrypted_content = editBytes(Buffer.from(sealed), bytes).toString();
      }
      await assertThreadSurvives({ output });
    },
  ),

  'every tool has a legal name of its own, which leads back to it and outlasts new tools': fc.property(
    any.toolRefs,
    any.toolRefs,
    (first, later) => {
      const tools = distinctTools([...first, ...later]);
      const [names, before] = [new ToolNames(tools), new ToolNames(distinctTools(first))];
      for (const tool of tools) {
        assert.match(names.nameOf(tool), /^[A-Za-z_][\w-]{0,63}$/);
        assert.equal(names.find(names.nameOf(tool)), tool);
      }
      for (const tool of first) assert.equal(names.nameOf(tool), before.nameOf(tool));
    },
  ),
};
