import assert from 'node:assert/strict';
import { tryParseJson } from '../../../src/core/json.ts';
import { classify } from '../../../src/upstream/errors/classify.ts';
import { CODES, MEANINGS } from '../../../src/upstream/errors/table.ts';
import { describeWithData, readJsonData } from '../../support/shared-data.ts';
import labels from './labels.json' with { type: 'json' };

const failed = (status, body, headers) => classify({ name: 'Acme', auth: 'key' }, { status, body, headers }, []);
const saying = (status, message, more, headers) => failed(status, { error: { message, ...more } }, headers);

describe('the error table', () => {
  for (const [kind, vendor, ...codes] of CODES) {
    it(`${vendor}'s ${codes.join(', ')}: ${kind}`, () => {
      for (const code of codes) {
        for (const status of [200, 400, 429]) assert.equal(saying(status, 'No.', { code }).kind, kind, code);
      }
    });
  }

  for (const { kind, cause = '', rows } of MEANINGS) {
    for (const [vendor, pattern, status, sample, code] of rows) {
      it(`${vendor}'s "${sample.slice(0, 60)}": ${kind}`, () => {
        const error = saying(status, sample, { code });
        assert.deepEqual([pattern.test(sample), error.kind, error.message.includes(cause)], [true, kind, true]);
      });
    }
  }
});

describe('classifying an error', () => {
  it("takes no word in a tool's name for evidence", () => {
    const names = ['get_rate_limit', 'insufficient_funds', 'price_per_day', 'invalid_api_key', 'content_filter'];
    for (const name of [...names, 'model_not_found', 'throttle', 'overloaded', 'get_usage_limit']) {
      assert.equal(saying(400, `Duplicate function name: '${name}'`).kind, 'rejected', name);
    }
  });

  it('does not retry a request that is larger than the whole rate limit, but retries one that must wait', () => {
    const tpm = (figures) => saying(429, `On tokens per min (TPM): ${figures}.`, { code: 'rate_limit_exceeded' });
    const never = tpm('Limit 30000, Requested 37313');
    assert.deepEqual([never.retryable, never.details.tokenLimit], [false, 30_000]);
    assert.equal(tpm('Limit 30000, Used 29000, Requested 7313').retryable, true);
  });

  it('waits out a daily limit that frees up soon, and no other', () => {
    const daily = (headers) => saying(429, 'Rate limit reached on tokens per day (TPD)', {}, headers).kind;
    assert.deepEqual(
      [daily({ 'retry-after': '14' }), daily({ 'retry-after': '9000' }), daily({})],
      ['rate_limit', 'quota', 'quota'],
    );
    const gemini = (quotaId) =>
      saying(429, 'You exceeded your current quota', {
        details: [{ violations: [{ quotaId }] }, { retryDelay: '34s' }],
      });
    assert.equal(gemini('GenerateRequestsPerDayPerProject').kind, 'quota');
    assert.deepEqual([gemini('PerMinute').kind, gemini('PerMinute').details.retryAfterMs], ['rate_limit', 34_000]);
  });

  it('retries statuses 408, 409, 498 and 499', () => {
    for (const status of [408, 409, 498, 499]) assert.equal(failed(status, '').retryable, true, String(status));
  });

  it('quotes the reason wherever the provider put it, but never a web page', () => {
    for (const body of [
      { error: { message: '<400> The reason' } },
      { error: { message: 'Param Incorrect', param: 'The reason' } },
      { error: '400 Bad Request', details: { error: { message: 'The reason' } } },
      { error: { message: 'Provider returned error', metadata: { raw: '{"error":{"message":"The reason"}}' } } },
      [{ error: { message: 'The reason' } }],
      { detail: [{ loc: ['body'], msg: 'The reason' }] },
    ]) {
      assert.match(failed(400, body).message, /The reason\. Check/);
    }
    assert.equal(failed(400, '<html>The reason</html>').details.quote, '');
  });

  it('blames the address for a 404 only when it names no model', () => {
    assert.equal(saying(404, 'Unable to access model acme-9.').kind, 'model');
    for (const text of ['Not Found', 'Cannot POST /v1/models/acme:generate', '404 page not found']) {
      assert.equal(failed(404, text).kind, 'url', text);
    }
  });

  for (const [message, tokenLimit] of [
    ['Your input exceeds the context window of this model.'],
    ["This model's maximum context length is 65536 tokens. However, you requested 70000 tokens", 65_536],
    ['The input token count (1250074) exceeds the maximum number of tokens allowed (1048576).', 1_048_576],
    ['input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000', 200_000],
    ["This model's maximum prompt length is 131072 but the request contains 537812 tokens."],
    ['Please reduce the length of the messages or completion.'],
    ['Your request exceeded model token limit: 262144', 262_144],
    ['invalid params, context window exceeds limit'],
    ['<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]'],
    ["The input (40000 tokens) is longer than the model's context length (32768 tokens).", 32_768],
    ['The number of tokens to keep from the initial prompt is greater than the context length'],
    ['Input is too long for requested model.'],
    ['Prompt exceeds max length'],
    ['Input validation error: `inputs` must have less than 4096 tokens. Given: 5000'],
    ['litellm.ContextWindowExceededError'],
    ['The conversation does not fit in 8192 tokens'],
    ['Too many input tokens.'],
    ['输入内容过长'],
  ]) {
    it(`knows "${message.slice(0, 60)}" for an overflow`, () => {
      const { kind, details } = saying(400, message);
      assert.equal(kind, 'context');
      if (tokenLimit) assert.equal(details.tokenLimit, tokenLimit);
    });
  }

  it('takes no other limit for an overflow', () => {
    for (const message of [
      'max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens',
      'max_tokens is too large: 50000. This model supports at most 16384 completion tokens',
      "Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64",
      "Invalid 'tools': array too long. Expected an array with maximum length 128",
      'messages.0.content.1.image.source.base64: image exceeds 5 MB maximum size',
      'context deadline exceeded',
      'The request took too long',
    ]) {
      assert.equal(saying(400, message).kind, 'rejected', message);
    }
  });
});

describeWithData('recordings/errors/')('recorded errors', () => {
  it('each get the kind of their label, and are quoted unless they are web pages', () => {
    const kinds = {};
    for (const [index, { status, body, headers }] of readJsonData('recordings/errors/errors.json').entries()) {
      const { kind, details } = failed(status, tryParseJson(body) ?? body, headers);
      kinds[kind] = [...(kinds[kind] ?? []), index];
      assert.equal(details.quote === '', body.startsWith('<'), body);
    }
    assert.deepEqual(kinds, labels.kinds);
  });
});
