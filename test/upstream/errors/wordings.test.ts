import assert from 'node:assert/strict';
import { classify } from '../../../src/upstream/errors/classify.ts';

// Wordings that the recordings lack: from bug reports, recalled, or made up as near misses. All are model-labelled.
const saying = (status, message, code) =>
  classify({ name: 'Acme', auth: 'key' }, { status, body: { error: { message, code } } }, []);

// biome-ignore format: one row a line
const WORDINGS = {
  quota: [
    [429, "you have used up your daily free allocation of 10,000 neurons, please upgrade to Cloudflare's Workers Paid plan", 4006],
    [429, 'Your account [21] has reached the set inference limit for the [doubao] model, and the model service has been paused.', 'SetLimitExceeded'],
    [403, 'The request failed because your account has an overdue balance.', 'AccountOverdueError'],
    [429, 'You have exceeded the 5-hour usage quota. It will reset at 2026-03-01 18:00:00 +0800 CST.', 'AccountQuotaExceeded'],
    [403, 'Sorry, your account balance is insufficient', 30001],
    [429, 'Your account org-a is suspended due to insufficient balance, please recharge your account'],
    [500, 'insufficient balance (1008)'],
    [429, 'Budget has been exceeded! Current cost: 10.2, Max budget: 10.0'],
    [400, 'Budget has been exceeded! Current cost: 10.2, Max budget: 10.0', 'budget_exceeded'],
    [403, 'Key limit exceeded (total limit). Manage it using https://openrouter.ai/settings/keys'],
    [403, 'The free tier of the model has been exhausted.', 'AllocationQuota.FreeTierOnly'],
    [403, '用户额度不足, 剩余额度: $0.01', 'insufficient_user_quota'],
    [401, '该令牌额度已用尽'],
    [429, "You are using a Trial key, which is limited to 1000 API calls / month."],
    [429, "you've reached your weekly usage limit, please wait or upgrade to continue"],
    [403, "You've reached your usage limit for this billing cycle."],
    [429, 'Too many tokens per day, please wait before trying again.'],
    [403, 'not enough balance', 'NOT_ENOUGH_BALANCE'],
    [412, 'Account acme is suspended, possibly due to reaching the monthly spending limit or failure to pay past invoices.'],
    [429, 'Your account is not active, please check your billing details on our website.', 'billing_not_active'],
  ],
  rate_limit: [
    [429, 'Too many tokens, please wait before trying again.'],
    [429, 'Resource has been exhausted (e.g. check quota).'],
    [429, 'Tokens per minute limit exceeded - too many tokens processed.', 'token_quota_exceeded'],
    [429, "This request would exceed your organization's rate limit of 30,000 input tokens per minute. Reduce the prompt length."],
    [429, 'Rate limit reached for requests per min. Limit: 3 / min. Add a payment method to get more credits.'],
    [429, '您当前使用该API的并发数过高，请降低并发', '1302'],
    [200, 'Concurrency limit exceeded for user, please retry later'],
    [403, 'RPM limit exceeded. Please complete identity verification to lift the restriction.'],
    [400, 'Rate limit exceeded, please try again later'],
  ],
  overloaded: [
    [503, 'The model is overloaded. Please try again later.'],
    [500, "We're currently experiencing high demand, which may cause temporary errors."],
    [200, 'server busy, please try again.  maximum pending requests exceeded'],
    [424, 'Model is overloaded'],
  ],
  server: [
    [500, 'The server had an error while processing your request.'],
    [502, 'upstream sent too big header while reading response'],
    [500, 'Request failed: max retries exceeded, message length 0'],
    [504, 'Request exceeded the time limit after 120000 tokens'],
    [500, 'Post "http://127.0.0.1:4000/completion": context canceled'],
    [424, 'The system encountered an unexpected error during processing. Try your request again.', 'ModelErrorException'],
  ],
  auth: [
    [400, 'API key expired. Please renew the API key.'],
    [403, 'The security token included in the request is expired'],
    [200, 'login fail: Please carry the API secret key in the Authorization field', 1004],
    [400, 'Authentication Error, Invalid proxy server token passed.'],
  ],
  model: [
    [404, 'The model or endpoint doubao-x does not exist or you do not have access to it.'],
    [400, 'Model does not exist. Please check it carefully.', 20012],
    [400, 'The model `llama3-70b-8192` has been decommissioned and is no longer supported.', 'model_decommissioned'],
    [400, 'The requested model is not supported.', 'model_not_supported'],
    [400, "The 'gpt-4o' model is not supported when using Codex with a ChatGPT account."],
    [400, 'Invalid model name passed in model=acme. Call `/v1/models` to view available models for your key.'],
    [410, "The model 'acme/old' has reached its end of life and is no longer available."],
    [404, 'models/gemini-1.0 is not found for API version v1beta, or is not supported for generateContent.'],
    [400, '模型不存在，请检查模型代码。'],
  ],
  refusal: [
    [400, 'Content Exists Risk'],
    [400, 'Output blocked by content filtering policy'],
    [400, 'The request was rejected because it was considered high risk'],
    [500, 'output new_sensitive (1027)'],
    [403, 'acme/one requires moderation on OpenAI. Your input was flagged for "harassment".'],
  ],
  rejected: [
    [400, 'Range of max_tokens should be [1, 8192]'],
    [400, '`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model'],
    [400, 'messages.88.content.1.image.source.base64.data: At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels'],
    [400, 'messages.1.content.0.tool_use.id: String should have at most 64 characters'],
    [400, 'User location is not supported for the API use.'],
    [400, 'thinking.budget_tokens: Input should be greater than or equal to 1024 tokens'],
    [400, 'The model produced a call to a function that does not exist'],
    [400, 'This model does not support tool calls in parallel'],
    [413, 'image exceeds 5 MB maximum: 7340032 bytes > 5242880 bytes'],
  ],
};

/** Each with the limit that it names in tokens. A wrong one would be learnt as the model's window. */
// biome-ignore format: one row a line
const OVERFLOWS = [
  [400, 'tokens in request more than max tokens allowed'],
  [400, 'Total tokens of image and text exceed max message tokens.'],
  [400, 'prompt token count of 130211 exceeds the limit of 128000', 128_000],
  [400, "This model's maximum context length is 131,072 tokens. However, you requested 140,210 tokens.", 131_072],
  [400, 'Input exceeds the context window of 128k tokens'],
  [400, 'Prompt contains 140000 tokens and 0 draft tokens, too large for model with 131072 maximum context length', 131_072],
  [400, 'Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192', 8192],
  [400, 'too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 5000.'],
  [422, 'Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193. Given: 9000 `inputs` tokens and 512 `max_new_tokens`', 8193],
  [400, 'The prompt is too long: 140000, model maximum context length: 131071', 131_071],
  [400, 'Input length 140000 exceeds the maximum allowed input length of 131040 tokens.', 131_040],
  [400, 'request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it', 8192],
  [400, 'Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens', 4096],
  [400, 'prompt too long; exceeded max context length by 1200 tokens'],
  [400, 'number of input tokens (140000) has exceeded max_prompt_tokens (131072) limit.', 131_072],
  [400, 'Input token limit exceeded (request id: 2026)'],
  [400, "Invalid 'input[4].output': string too long. Expected a string with maximum length 10485760"],
  [400, "Invalid 'input': array too long. Expected an array with maximum length 16384, but got 16390"],
  [400, 'total message size 5943865 exceeds limit 2097152'],
  [400, 'Request payload size exceeds the limit: 20971520 bytes.'],
  [413, 'Request body exceeds the maximum size of 100 KB'],
  [413, 'Request too large: limit is 102400 bytes'],
  [413, 'Request body too large for gpt-4o model. Max size: 8000 tokens.', 8000],
  [400, 'Your prompt (with tools) is too long: 140000 tokens'],
  [400, 'This request has 140000 tokens, but the model only supports up to 131072 tokens'],
  [400, 'context_overflow'],
  [400, '请求的 token 数量超过模型限制'],
];

describe("other vendors' wordings", () => {
  for (const [kind, rows] of Object.entries(WORDINGS)) {
    for (const [status, message, code] of rows) {
      it(`${kind}: ${status} ${message.slice(0, 70)}`, () => assert.equal(saying(status, message, code).kind, kind));
    }
  }

  for (const [status, message, limit] of OVERFLOWS) {
    it(`context: ${message.slice(0, 70)}`, () => {
      const { kind, details } = saying(status, message);
      assert.deepEqual([kind, details.tokenLimit], ['context', limit]);
    });
  }
});
