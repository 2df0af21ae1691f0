import { LOSSES } from '../../core/conversation/losses.ts';
import type { GatewayError } from '../../core/errors.ts';
import {
  assume,
  omit,
  type Remedy,
  withFewerImages,
  withFunctionsOnly,
  withLowerOutputCap,
  withOtherEffort,
  withoutBadImages,
  withoutNamedFields,
  withoutSearch,
  withoutSight,
  withoutState,
} from './remedies.ts';

export interface Rule {
  remedy: Remedy;
  /** For the user, should the remedy work. The editor translates it by its exact text. */
  notice: string;
  /** The only kind of error that it answers. No other rule answers one about the allowance. */
  kind?: 'quota' | 'url';
  rows: [vendor: string, complaint: RegExp, sample: string][];
}

const RESHAPED_NOTICE = 'The request was sent in a plainer form, which this provider requires.';
const JSON_NOTICE = 'JSON was asked for in the prompt, because the provider does not enforce it.';
const SEARCH_NOTICE = "Web search was left out, because the provider's account or model does not allow it.";
const JSON_FORMAT = /response.format|text\.format|output_config\.format|json.(schema|object|mode)|structured.outputs?/i;

/** Every rule that matches is tried, in this order. A wrong guess costs one refused request, and nothing else. */
// biome-ignore format: one row a line
export const RULES: Rule[] = [
  // A company's proxy may pass only one of Claude's two APIs.
  { remedy: ({ target }) => (target.provider.quirks.invokeModel ? [{ quirks: { invokeModel: false } }] : []), kind: 'url',
    notice: 'Claude was called through the Messages API, since this address has no InvokeModel.', rows: [
    ['Bedrock', /^/, 'Not Found'],
  ] },
  { remedy: assume('noUserAfterTool'), notice: RESHAPED_NOTICE, rows: [
    ['llama.cpp', /roles must alternate/i, 'Jinja Exception: Conversation roles must alternate between user and assistant.'],
    ['vLLM', /role 'user' after role 'tool'|expected last role/i, "Unexpected role 'user' after role 'tool'"],
  ] },
  { remedy: assume('systemFirst', 'functionsOnly'), notice: RESHAPED_NOTICE, rows: [
    ['llama.cpp', /system message must|unexpected message role/i, 'Jinja Exception: System message must be at the beginning.'],
    ['Ollama', /unknown input item type/i, 'input[1]: unknown input item type: "custom_tool_call"'],
  ] },
  { remedy: assume('noThinkingBinding'), notice: RESHAPED_NOTICE, rows: [
    ['Bedrock', /block_binding|thinking-binding/, 'thinking.adaptive.block_binding: Extra inputs are not permitted'],
  ] },
  { remedy: assume('noCallIds'), notice: RESHAPED_NOTICE, rows: [
    ['Vertex', /Unknown name \\?"id\\?".{0,80}function_(call|response)/, `Unknown name "id" at 'contents[1].parts[0].function_call'`],
  ] },
  { remedy: assume('requiresReasoning'),
    notice: "Other models' turns were given placeholder reasoning, which this provider requires.", rows: [
    ['DeepSeek', /reasoning_content.{0,60}(must|missing|required)|missing.{0,20}reasoning_content/i, 'The reasoning_content in the thinking mode must be passed back to the API.'],
  ] },
  { remedy: assume('noStreamOptions'),
    notice: 'Token usage was not asked for, because the provider refuses that option.', rows: [
    ['Mistral', /stream_options/, 'body.stream_options: Extra inputs are not permitted'],
  ] },
  { remedy: assume('maxCompletionTokens'), notice: RESHAPED_NOTICE, rows: [
    ['OpenAI', /use \W?max_completion_tokens/i, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."],
  ] },
  { remedy: assume('shortCallIds'), notice: RESHAPED_NOTICE, rows: [
    ['Mistral', /tool call id.{0,120}length (of )?9/i, 'Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.'],
  ] },
  { remedy: withLowerOutputCap,
    notice: 'The limit on output was lowered to what the model takes.', rows: [
    ['Qwen', /\bmax_(output_|completion_)?tokens|maxOutputTokens/, 'Range of max_tokens should be [1, 8192]'],
  ] },
  { remedy: omit('reasoning.summary'),
    notice: 'Reasoning summaries were left out, because the provider does not offer them to this account.', rows: [
    ['OpenAI', /reasoning.summar|[`'"]summary[`'"]/i, 'Your organization must be verified to generate reasoning summaries.'],
  ] },
  { remedy: omit('text.verbosity'), notice: RESHAPED_NOTICE, rows: [
    ['OpenAI', /verbosity/, "Unsupported value: 'low' is not supported with this model.: text.verbosity"],
  ] },
  { remedy: omit('include'), notice: RESHAPED_NOTICE, rows: [
    ['OpenAI', /encrypted content is not supported|[`'"]include[`'"]/i, 'Encrypted content is not supported with this model.'],
  ] },
  { remedy: withoutState,
    notice: LOSSES.reasoning, rows: [
    ['Anthropic', /signature|thinking.{0,40}cannot be modified|different conversation/i, 'Invalid `signature` in `thinking` block'],
    ['OpenAI', /encrypted.content|of type 'reasoning'/i, 'The encrypted content could not be verified.'],
  ] },
  { remedy: withoutSearch, notice: SEARCH_NOTICE, rows: [
    ['OpenAI', /web.?(search|access)|server.?side.?tool/i, 'Web search options not supported with this model.'],
    ['Gemini', /google.?search|search (grounding|tool)|tool use with function calling/i, 'Search Grounding is not supported.'],
  ] },
  // A Gemini key with no allowance for search is told only this, without the metric that a real limit names.
  { remedy: (refused) => (refused.target.provider.wire.searchHasOwnQuota ? withoutSearch(refused) : []), kind: 'quota',
    notice: SEARCH_NOTICE, rows: [
    ['Gemini', /^You exceeded your current quota(?!.*metric)/, 'You exceeded your current quota, please check your plan.'],
  ] },
  { remedy: withFunctionsOnly,
    notice: "Codex's tools were sent as plain functions, since the model takes no other kind.", rows: [
    ['Azure', /(invalid value|unsupported|unknown|not supported).{0,40}\b(custom|namespace|tool_search)\b/i, "Invalid value: 'custom'"],
    ['OpenAI', /\b(custom|namespace|tool_search)\b.{0,40}not supported/i, "Tool 'tool_search' is not supported with this model."],
    ['Groq', /\btools\b\S{0,20}\.type\b|tool.type|type of tool/i, 'tools[0].type must be one of [function, mcp]'],
    ['llama.cpp', /(must be|should be|expected|only) \W?function/i, "'type' of tool must be 'function'"],
  ] },
  { remedy: assume('noJsonWithTools'), notice: JSON_NOTICE, rows: [
    ['Groq', /(response_format|json mode|structured output).{0,60}(tool|function)|tools.{0,60}response_format/i, 'json mode cannot be combined with tool/function calling'],
  ] },
  { remedy: assume('noJsonSchema'), notice: JSON_NOTICE, rows: [
    ['Groq', JSON_FORMAT, 'This model does not support response format `json_schema`.'],
  ] },
  { remedy: assume('noJsonMode'), notice: JSON_NOTICE, rows: [
    ['OpenAI', JSON_FORMAT, "'response_format' of type 'json_object' is not supported with this model."],
  ] },
  { remedy: withOtherEffort,
    notice: 'The reasoning effort was left out, because the model does not take one.', rows: [
    ['OpenAI', /(\b|_)effort\b|reasoningEffort/i, "Unsupported parameter: 'reasoning.effort' is not supported with this model."],
    ['Kimi', /\b(none|minimal|low|medium|x?high|max)\W? (is )?not supported/, '`medium` is not supported; use low, high or max'],
    ['Gemini', /thinking.?level/i, 'Thinking level MEDIUM is not supported for this model.'],
    ['Ollama', /does not support (thinking|reasoning)|(think|reasoning) value/i, '"gemma3" does not support thinking'],
  ] },
  { remedy: withFewerImages,
    notice: LOSSES.olderImages, rows: [
    ['vLLM', /(at most|up to|maximum of|more than|only) (\d+|one) image/i, 'At most 1 image(s) may be provided in one request.'],
    ['Groq', /too many images|number of (input )?images|image count/i, 'Too many images provided. This model supports 5'],
    ['Anthropic', /too much media|many-image/i, 'too much media: 0 document pages + 101 images > 100'],
    ['llama.cpp', /single image|multiple images/i, 'This model only supports a single image per request'],
  ] },
  { remedy: withoutSight,
    notice: LOSSES.imagesRefused, rows: [
    ['OpenAI', /(not|n.t|that) (support|accept) (image(s|_url| input)?(?! (format|type))|vision|multi-?modal)\b/i, 'This model does not support image_url content.'],
    ['Mistral', /(images|image(_url| inputs?)|vision|multi-?modal) (is |are )?(not (support|enabled)|only supported)/i, 'Image input is not enabled for this model'],
    ['Volcengine', /only supports? text|text.only|不支持(图[片像]|多模态)/i, 'Model only support text input'],
    ['vLLM', /not a multi-?modal|at most 0 image/i, 'Qwen3-4B is not a multimodal model'],
    ['DeepSeek', /unknown variant `(image_url|input_image)/, 'unknown variant `image_url`, expected `text`'],
    ['Z.ai', /content(\[\])?\.type|item type in content|unsupported content type/i, "messages.content.type is invalid, allowed values: ['text']"],
    ['Groq', /content must be a string/, 'messages[1].content must be a string'],
  ] },
  { remedy: withoutBadImages,
    notice: LOSSES.imageRefused, rows: [
    ['Anthropic', /\bimages?\b|image_url|input_image|\bvision\b|multi-?modal|图[片像]/i, 'Could not process image'],
  ] },
  { remedy: withoutNamedFields, notice: RESHAPED_NOTICE, rows: [
    ['Groq', /prompt_cache_key/, "property 'prompt_cache_key' is unsupported"],
    ['OpenAI', /unknown|unsupported|unrecogni[sz]ed|unexpected|not (supported|permitted|allowed)|only allowed/i, 'unknown parameter `access_programs`'],
  ] },
];

/** It quotes the user's own tool, whose words say nothing of what the provider takes. */
const ABOUT_A_SCHEMA = /invalid schema for (function|tool)|input_schema|function_declarations|function\.parameters/i;

/** The rules that may answer an error. */
export function rulesFor(error: GatewayError): Rule[] {
  const { quote = '', status } = error.details;
  if (error.retryable || error.kind === 'context' || status === 401 || ABOUT_A_SCHEMA.test(quote)) return [];
  return RULES.filter(
    ({ kind, rows }) =>
      (kind ? kind === error.kind : error.kind !== 'quota') && rows.some(([, complaint]) => complaint.test(quote)),
  );
}
