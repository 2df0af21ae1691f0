// What providers' errors mean. A known code decides, else the status. Words come last, and only to sharpen a kind that
// is vague: they may quote the user's tools, so patterns match words with spaces between them, never identifiers.
import { type ErrorKind, type GatewayError, MAX_WAIT_MS } from '../../core/errors.ts';
import type { Evidence } from './evidence.ts';
import { meansOverflow } from './overflow.ts';

/** Any other 3xx is `url`, 4xx is `rejected`, and 5xx is `server`. */
export const STATUSES: Record<number, ErrorKind> = {
  401: 'auth',
  402: 'quota',
  404: 'url',
  405: 'url',
  408: 'server',
  409: 'server',
  413: 'context',
  424: 'server',
  425: 'server',
  429: 'rate_limit',
  498: 'overloaded',
  499: 'server',
  503: 'overloaded',
  529: 'overloaded',
};

/** The status that an error inside a stream would have had. */
export const IMPLIED_STATUSES: [status: number, code: RegExp][] = [
  [400, /^(invalid.request(_error)?|invalid.argument|validationException)$/i],
  [429, /^(rate_limit(_error|_exceeded)?|too_many_requests(_error)?|RESOURCE_EXHAUSTED|throttlingException)$/i],
  [503, /^(UNAVAILABLE|unavailable_error|serviceUnavailableException)$/i],
];

export const CODES: [kind: ErrorKind, vendor: string, ...codes: string[]][] = [
  ['auth', 'Anthropic', 'authentication_error'],
  ['auth', 'Gemini', 'API_KEY_INVALID'],
  ['auth', 'OpenAI', 'invalid_api_key'],
  ['quota', 'Anthropic', 'billing_error'],
  ['quota', 'ChatGPT', 'usage_limit_reached', 'usage_not_included'],
  ['quota', 'Kimi', 'exceeded_current_quota_error'],
  ['quota', 'LiteLLM', 'budget_exceeded'],
  ['quota', 'OpenAI', 'insufficient_quota', 'billing_hard_limit_reached', 'billing_not_active'],
  ['quota', 'Qwen', 'Arrearage', 'AllocationQuota.FreeTierOnly'],
  ['quota', 'Volcengine', 'AccountOverdueError', 'AccountQuotaExceeded', 'SetLimitExceeded'],
  ['quota', 'Z.ai', '1113', '1304', '1308', '1309', '1310', '1311'],
  ['overloaded', 'Anthropic', 'overloaded_error'],
  ['overloaded', 'Kimi', 'engine_overloaded_error'],
  ['overloaded', 'OpenAI', 'server_is_overloaded', 'slow_down'],
  ['overloaded', 'Z.ai', '1305', '1312'],
  ['context', 'Anthropic', 'request_too_large'],
  ['context', 'llama.cpp', 'exceed_context_size_error'],
  ['context', 'OpenAI', 'context_length_exceeded'],
  ['context', 'Perplexity', 'too_many_prompt_tokens'],
  ['context', 'Z.ai', '1261'],
  ['model', 'Azure', 'DeploymentNotFound'],
  ['model', 'Copilot', 'model_not_supported'],
  ['model', 'Groq', 'model_decommissioned'],
  ['model', 'Mistral', 'invalid_model'],
  ['model', 'OpenAI', 'model_not_found'],
  ['model', 'Together', 'model_not_available'],
  ['model', 'Z.ai', '1211'],
  ['refusal', 'Azure', 'content_filter'],
  ['refusal', 'OpenAI', 'content_policy_violation', 'cyber_policy', 'invalid_prompt'],
  ['refusal', 'Qwen', 'data_inspection_failed'],
  ['refusal', 'Z.ai', '1301'],
];

export interface Meaning {
  kind: ErrorKind;
  /** The kinds that these words may replace. */
  sharpens: ErrorKind[];
  when?(evidence: Evidence): boolean;
  /** In place of the kind's usual ones. */
  cause?: string;
  nextStep?: string;
  details?: Pick<GatewayError['details'], 'mayBeOverflow' | 'loading' | 'lostCall'>;
  /** The limit that it names is on one request's tokens. */
  limitsTokens?: true;
  rows: [vendor: string, pattern: Pick<RegExp, 'test'>, status: number, sample: string, code?: string][];
}

/** Gemini names a wait of seconds even when the allowance is a day's. */
const endsSoon = ({ retryAfterMs = Number.POSITIVE_INFINITY, codes }: Evidence): boolean =>
  retryAfterMs <= MAX_WAIT_MS && !codes.some((code) => code.includes('PerDay'));

const asksMoreThanTheLimit = {
  test(message: string): boolean {
    const [, limit, requested] = /\bLimit:? (\d+),(?: Used:? \d+,)? Requested:? ~?(\d+)/.exec(message) ?? [];
    return Number(requested) > Number(limit);
  },
};

/** The first row that matches wins. A status of 200 is an error inside a stream. */
// biome-ignore format: one row a line
export const MEANINGS: Meaning[] = [
  // These quote a call or a tool, so their other words are evidence of nothing.
  { kind: 'server', sharpens: ['server', 'rejected'], details: { lostCall: true },
    when: ({ codes }) => codes.includes('tool_use_failed'), rows: [
    ['Groq', /^/, 400, 'Tool call validation failed', 'tool_use_failed'],
  ] },
  { kind: 'server', sharpens: ['server', 'rejected'], details: { lostCall: true }, rows: [
    ['llama.cpp', /failed to parse (input at pos|tool call)/i, 500, 'Failed to parse input at pos 12: <tool_call>'],
    ['Gemini', /MALFORMED_|UNEXPECTED_TOOL_CALL/, 200, 'The reply ended with MALFORMED_FUNCTION_CALL: grep "rate limit"'],
    ['Ollama', /error parsing tool call/, 500, `error parsing tool call: raw='{"cmd":"rg 'usage limit'"`],
  ] },
  { kind: 'rejected', sharpens: ['rejected'], rows: [
    ['OpenAI', /invalid schema for/i, 400, "Invalid schema for function 'get_rate_limit': 'credit balance' is not valid"],
    ['Anthropic', /\btools(\.\d+\.|\[\d+\]\.)/, 400, 'tools.0.custom.name: model not found is not a valid name'],
  ] },

  { kind: 'quota', sharpens: ['rate_limit', 'context'], limitsTokens: true,
    cause: 'allows this account fewer tokens than the request holds',
    nextStep: "Compact the thread, raise the account's limit, or switch model.", rows: [
    ['OpenAI', asksMoreThanTheLimit, 429, 'Request too large for gpt-4.1 on tokens per min (TPM): Limit 30000, Requested 37313.'],
    ['Groq', /request too large.*tokens per/i, 413, 'Request too large for model `qwen3-32b` on tokens per minute (TPM)'],
  ] },
  { kind: 'rate_limit', sharpens: ['quota', 'rate_limit'], rows: [
    ['Qwen', /error-code#token-limit/, 429, 'You exceeded your current quota. See error-code#token-limit', 'insufficient_quota'],
  ] },
  { kind: 'quota', sharpens: ['rate_limit', 'rejected', 'server', 'auth'], rows: [
    ['Anthropic', /credit balance/i, 400, 'Your credit balance is too low to access the Anthropic API.'],
    ['DeepSeek', /(insufficient|not enough|overdue) (quota|balance|credits?|funds)/i, 200, 'Insufficient Balance'],
    ['SiliconFlow', /(balance|quota|credit) is (insufficient|exhausted|not enough)/i, 403, 'Sorry, your account balance is insufficient'],
    ['LiteLLM', /budget (has been |is )?exceeded|exceeded.{0,20} budget\b/i, 429, 'Budget has been exceeded! Current cost: 10.2'],
    ['OpenRouter', /key limit exceeded/i, 403, 'Key limit exceeded (total limit).'],
    ['Gemini', /credits are depleted/i, 429, 'Your prepayment credits are depleted.'],
    ['Gemini', /\blimit: 0\b/, 429, 'Quota exceeded for metric: free_tier_requests, limit: 0. Please retry in 5s.'],
    ['Gemini', /spend(ing)? (limit|cap)/i, 429, 'Your project has exceeded its monthly spending cap.'],
    ['xAI', /(out of|no|(requires|purchase) more|available|any) credits/i, 403, 'Your team has used all available credits.'],
    ['Z.ai', /[余额][额度](不足|已用)|欠费|使用上限/, 429, '已达到 5 小时的使用上限。'],
  ] },
  { kind: 'quota', sharpens: ['rate_limit', 'rejected', 'server'], when: (evidence) => !endsSoon(evidence), rows: [
    ['Anthropic', /usage (limits?|quota)\b/i, 400, 'You have reached your specified API usage limits.'],
    ['Gemini', /exceeded your current quota/i, 429, 'You exceeded your current quota, please check your plan.'],
    ['OpenRouter', /(per[ -]|\/ )(day|week|month)|(daily|weekly|monthly) (\w+ )?(limit|quota|allocation|allowance)/i, 429, 'Rate limit exceeded: free-models-per-day'],
  ] },

  { kind: 'overloaded', sharpens: ['server'], details: { mayBeOverflow: true },
    cause: 'has no room for this request beside its others',
    nextStep: 'Wait, or give the server a larger context or fewer parallel slots.', rows: [
    ['llama.cpp', /context size has been exceeded/i, 500, 'Context size has been exceeded.'],
  ] },
  { kind: 'overloaded', sharpens: ['overloaded', 'server'], details: { loading: true },
    cause: 'is still loading the model', nextStep: 'Wait for it.', rows: [
    ['llama.cpp', /loading model$|model is (currently |still )?loading/i, 503, 'Loading model'],
  ] },
  { kind: 'rejected', sharpens: ['server', 'rejected'],
    cause: 'ran out of memory loading the model',
    nextStep: "Close other programs, pick a smaller model, or lower this model's `contextWindow` in `switchboard.providers`.", rows: [
    ['Ollama', /due to resource limitations/i, 500, 'model failed to load, this may be due to resource limitations'],
    ['Ollama', /cannot be allocated/i, 500, 'memory layout cannot be allocated'],
    ['Ollama', /requires more (system |gpu )?memory/i, 500, 'model requires more system memory (9 GiB) than is available (4 GiB)'],
    ['Ollama', /(unable|failed) to allocate|cudaMalloc failed/i, 500, 'llama runner process has terminated: cudaMalloc failed: out of memory'],
    ['LM Studio', /insufficient system resources/i, 400, 'Model loading was stopped due to insufficient system resources.'],
  ] },
  { kind: 'overloaded', sharpens: ['rate_limit', 'server'], rows: [
    ['Kimi', /overloaded|at capacity|high demand|server (is )?busy/i, 429, 'The engine is currently overloaded, please try again later'],
    ['Mistral', /(service|temporarily) unavailable/i, 500, 'Service unavailable.'],
  ] },
  { kind: 'rate_limit', sharpens: ['server'], rows: [
    ['OpenRouter', /\brate[ -]limit|too many requests|\bthrottl/i, 200, 'Rate limit reached'],
  ] },
  { kind: 'rate_limit', sharpens: ['server', 'rejected'], rows: [
    ['SiliconFlow', /^(rate|RPM|TPM|concurrency) limit (exceeded|reached)/i, 403, 'RPM limit exceeded.'],
  ] },
  // One image is too large, which no compaction cures.
  { kind: 'rejected', sharpens: ['context'], rows: [
    ['Anthropic', /\bimage (size )?(exceeds|is too large|too large)/i, 413, 'image exceeds 5 MB maximum'],
  ] },

  { kind: 'context', sharpens: ['rejected', 'server'], rows: [
    ['Anthropic', { test: meansOverflow }, 400, 'prompt is too long: 213462 tokens > 200000 maximum'],
    ['vLLM', /at least 1, got -/, 400, 'max_tokens must be at least 1, got -512'],
  ] },
  { kind: 'tools', sharpens: ['rejected', 'server', 'url'], rows: [
    ['llama.cpp', /--jinja/, 500, 'tools param requires --jinja flag'],
    ['vLLM', /enable-auto-tool-choice/, 400, '"auto" tool choice requires --enable-auto-tool-choice'],
    ['Ollama', /(not|n.t|that) support (tools|(tool|function) (use|call))(?!\w* in parallel)/i, 400, 'gemma:2b does not support tools'],
    ['Groq', /(?<!with )\b(tools|(tool|function) (use|calling))`? (is |are )?not (support|enabled)/i, 400, '`tool calling` is not supported with this model'],
  ] },
  { kind: 'rejected', sharpens: ['rejected'], when: ({ status }) => status === 403,
    cause: 'does not let this account use the model',
    nextStep: "Ask the account's administrator for access, or switch model.", rows: [
    ['Bedrock', /have access to the model|not authorized to perform/i, 403, 'User is not authorized to perform: bedrock:InvokeModel'],
    ['Vertex', /permission '.+' denied/i, 403, "Permission 'aiplatform.endpoints.predict' denied on resource"],
    ['Vertex', /API has not been used in project|requires billing/i, 403, 'Vertex AI API has not been used in project 1 before'],
  ] },
  { kind: 'url', sharpens: ['rejected', 'server'], rows: [
    ['Bedrock', /UnknownOperationException/, 200, 'com.amazon.coral.service#UnknownOperationException'],
  ] },
  { kind: 'auth', sharpens: ['rejected', 'server'], rows: [
    ['xAI', /(incorrect|invalid|expired|missing) (x-)?api.?key|API key (not valid|expired)/i, 400, 'Incorrect API key provided.'],
    ['LiteLLM', /^authentication (error|failed)/i, 400, 'Authentication Error, Invalid proxy server token passed.'],
    ['MiniMax', /^login fail/, 200, 'login fail: Please carry the API secret key'],
  ] },
  { kind: 'rejected', sharpens: ['url'], rows: [
    ['OpenRouter', /no endpoints found (that|matching)/i, 404, 'No endpoints found that support image input'],
  ] },
  { kind: 'model', sharpens: ['rejected', 'url'], rows: [
    ['Ollama', /(?<!\/)\bmodels?\b((?!function|tool).){0,100}(not found|not exist)|模型不存在/i, 404, "model 'qwen9' not found"],
    ['ChatGPT', /\bmodel is not supported/i, 400, "The 'gpt-4o' model is not supported when using Codex with a ChatGPT account."],
    ['NVIDIA', /\bmodel\b.{0,100}(end of life|decommissioned|no longer available)/i, 410, "The model 'acme/old' has reached its end of life"],
    ['OpenAI', /(invalid|unknown|no such|not supported|not a valid) model\b/i, 400, 'invalid model ID'],
    ['Bedrock', /model identifier is invalid/i, 400, 'The provided model identifier is invalid.'],
    ['Bedrock', /(on-demand throughput isn.t supported|supported on this route)/i, 400, 'Invocation of model ID x with on-demand throughput isn’t supported.'],
    ['Vertex', /not servable in region/i, 400, 'Publisher Model `claude-opus-5` is not servable in region us-west1.'],
    ['DeepSeek', /supported (API )?model names|model name format/i, 400, 'The supported API model names are deepseek-v4-pro'],
  ] },
  { kind: 'model', sharpens: ['url'], when: ({ status }) => status === 404, rows: [
    ['Anthropic', /(?<!\/)\bmodel\b/i, 404, 'model: claude-sonnet-9'],
    ['OpenRouter', /no endpoints found for/i, 404, 'No endpoints found for acme/retired.'],
  ] },
  { kind: 'refusal', sharpens: ['rejected', 'server'], rows: [
    ['Azure', /content (management |filtering )?policy/i, 400, "The prompt triggered Azure OpenAI's content management policy."],
    ['DeepSeek', /content exists risk/i, 400, 'Content Exists Risk'],
    ['Kimi', /considered high risk/i, 400, 'The request was rejected because it was considered high risk'],
    ['MiniMax', /(in|out)put new_sensitive/, 500, 'output new_sensitive (1027)'],
    ['OpenRouter', /input was flagged/i, 403, 'acme/one requires moderation. Your input was flagged for "harassment".'],
  ] },
  { kind: 'auth', sharpens: ['rejected'], when: ({ status, isWebPage }) => status === 403 && !isWebPage, rows: [
    ['Baseten', /key|token|credential|permission|auth|^(forbidden)?$/i, 403, 'please check the api-key you provided'],
  ] },
  // llama.cpp answers what it can never do with a 500.
  { kind: 'rejected', sharpens: ['server'], when: ({ status }) => status === 500 || status === 501, rows: [
    ['llama.cpp', /Jinja Exception|raise_exception/, 500, 'Jinja Exception: Conversation roles must alternate'],
    ['llama.cpp', /not support|^cannot use both|^unsupported param/i, 500, 'image input is not supported - hint: provide the mmproj'],
  ] },
];
