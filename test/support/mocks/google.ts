import { isObject } from '../../../src/core/json.ts';
import { demand, demandObjectRoot, demandOnly, demandToolNames, halves, textOf, turn } from './dialect.ts';

const FIELDS = ['contents', 'systemInstruction', 'tools', 'toolConfig', 'generationConfig', 'continuationToken'];
const CONFIG_FIELDS = ['thinkingConfig', 'maxOutputTokens', 'responseMimeType', 'responseJsonSchema'];
const PART_FIELDS = `text thought thoughtSignature inlineData inline_data fileData functionCall functionResponse
  toolCall toolResponse`.split(/\s+/);
const NAME = /^[A-Za-z_][\w.:-]{0,127}$/;
const STAND_INS = ['skip_thought_signature_validator', btoa('skip_thought_signature_validator')];
const FINISHES = { stop: 'STOP', length: 'MAX_TOKENS', refusal: 'SAFETY' };
const STATUSES = { 400: 'INVALID_ARGUMENT', 404: 'NOT_FOUND', 429: 'RESOURCE_EXHAUSTED', 503: 'UNAVAILABLE' };

const isLegacy = (model) => model.startsWith('gemini-2');
const declarationsOf = ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations ?? []);
const pick = (parts, field) => parts.flatMap((part) => part[field] ?? []);

function check({ body, model, raw }, mock) {
  demand(raw.length <= 100 * 2 ** 20, 'Request payload size exceeds the limit.');
  demandOnly(body, FIELDS, 'request');
  demandOnly(body.generationConfig ?? {}, CONFIG_FIELDS, 'generationConfig');
  demand(!body.continuationToken || mock.minted.has(body.continuationToken), 'Invalid continuation token.');
  checkThinking(body.generationConfig?.thinkingConfig ?? {}, model);
  checkTools(body, model);
  checkOrder(body.contents);
  for (const part of [body.systemInstruction ?? [], body.contents].flat().flatMap(({ parts }) => parts)) {
    checkPart(part, model, mock);
  }
  if (isLegacy(model)) return;
  const start = body.contents.findLastIndex(
    ({ role, parts }) => role === 'user' && !pick(parts, 'functionResponse').length,
  );
  for (const { parts } of body.contents.slice(start + 1)) {
    const first = parts.find((part) => part.functionCall);
    demand(!first || first.thoughtSignature, 'Function call is missing a thought_signature in functionCall parts.');
  }
}

function checkThinking({ thinkingBudget: budget, thinkingLevel: level }, model) {
  demand(budget === undefined || level === undefined, 'Only one of thinking budget and thinking level may be set.');
  const isPro = model.includes('pro');
  const levels = isLegacy(model) ? [] : ['low', 'medium', 'high', ...(isPro ? [] : ['minimal'])];
  demand(!level || levels.includes(level.toLowerCase()), `Thinking level ${level} is not supported for this model.`);
  const [least, most] = isPro ? [128, 32768] : [0, 24576];
  const isInRange = budget === -1 || (budget >= least && budget <= most);
  demand(budget === undefined || (isLegacy(model) && isInRange), `The thinking budget ${budget} is invalid.`);
}

function checkTools(body, model) {
  const declarations = declarationsOf(body);
  demand(declarations.length <= 512, 'At most 512 function declarations can be specified.');
  demandToolNames(
    declarations.map(({ name }) => name),
    NAME,
  );
  for (const declaration of declarations) {
    demandOnly(declaration, ['name', 'description', 'parametersJsonSchema'], 'functionDeclarations');
    if (declaration.parametersJsonSchema) demandObjectRoot(declaration.parametersJsonSchema, declaration.name);
  }
  const { functionCallingConfig: calling, includeServerSideToolInvocations: mixes } = body.toolConfig ?? {};
  demand(!calling || declarations.length, 'Function calling config is set without function_declarations.');
  if (!declarations.length) return;
  const searches = body.tools.some((tool) => tool.googleSearch);
  demand(!searches || (mixes && !isLegacy(model)), 'Built-in tools and function calling cannot be combined.');
  demand(!isLegacy(model) || !body.generationConfig?.responseMimeType, 'Function calling with JSON is unsupported.');
}

function checkOrder(contents) {
  demand(contents?.[0]?.role === 'user', 'A function call turn must come after a user turn.');
  let waiting = [];
  for (const { role, parts } of contents) {
    demand(role === 'user' || role === 'model', 'Please use a valid role: user, model.');
    demand(parts?.length, 'contents.parts must not be empty.');
    const identities = (calls) => calls.map(({ id, name }) => `${id} ${name}`).join();
    demand(
      identities(pick(parts, 'functionResponse')) === identities(waiting),
      'The function response parts must match the function call parts of the turn before.',
    );
    waiting = pick(parts, 'functionCall');
  }
  demand(contents.at(-1).role === 'user', 'Requests ending with a model turn are not supported.');
}

function checkPart(part, model, { minted }) {
  demandOnly(part, PART_FIELDS, 'parts');
  const { text, thoughtSignature: signature, functionCall: call, functionResponse: result } = part;
  demand(text !== '' || signature, 'Unable to submit request because it must have a text parameter.');
  if (signature && !STAND_INS.includes(signature)) {
    demand(minted.get(signature) === (call?.name ?? 'text'), 'Corrupted thought signature.');
  }
  if (call) demand(NAME.test(call.name) && isObject(call.args ?? {}), 'Invalid function_call.');
  if (result) demand(isObject(result.response), 'function_response.response must be an object.');
  demand(!result?.parts || !isLegacy(model), 'Multimodal function responses are not supported for this model.');
  for (const { mediaType } of imagesOf([part, ...(result?.parts ?? [])])) {
    demand(/^image\/(png|jpeg|webp|heic|heif)$/.test(mediaType), `Unsupported MIME type: ${mediaType}`);
  }
}

const imagesOf = (parts) =>
  [...pick(parts, 'inlineData'), ...pick(parts, 'inline_data')].map((image) => ({
    mediaType: image.mimeType ?? image.mime_type,
    base64: image.data,
  }));

function view({ body }) {
  const turns = body.contents.flatMap(({ role, parts }) => {
    const answers = pick(parts, 'functionResponse').map(({ id, response, parts = [] }) =>
      turn('tool', { callId: id, text: response.output ?? response.error, images: imagesOf(parts) }),
    );
    if (answers.length === parts.length) return answers;
    const own = turn(role === 'model' ? 'assistant' : 'user', {
      text: textOf(parts.filter((part) => part.text && !part.thought)),
      reasoning: textOf(parts.filter((part) => part.thought)),
      images: imagesOf(parts),
      calls: pick(parts, 'functionCall'),
    });
    return [...answers, own];
  });
  return {
    system: textOf(body.systemInstruction?.parts),
    turns,
    tools: declarationsOf(body).map((tool) => ({ ...tool, schema: tool.parametersJsonSchema })),
    search: Boolean(body.tools?.some((tool) => tool.googleSearch)),
    outputSchema: body.generationConfig?.responseJsonSchema,
  };
}

function render({ text, reasoning, calls, search, usage, finish }, { model }, mock) {
  const isSigned = !isLegacy(model);
  const parts = [
    ...halves(reasoning).map((piece) => ({ text: piece, thought: true })),
    ...halves(text).map((piece) => ({ text: piece })),
    ...calls.map(({ id, name, args }, index) => ({
      functionCall: { id: id ?? (isSigned ? mock.nextId('g') : undefined), name, args },
      thoughtSignature: isSigned && index === 0 ? mock.mint(name) : undefined,
    })),
  ];
  const trailing = { text: '', thoughtSignature: isSigned && text && !calls.length ? mock.mint('text') : undefined };
  const ending = {
    finishReason: FINISHES[finish] ?? finish,
    continuationToken: finish === 'CONTINUATION' ? mock.mint('continuation') : undefined,
    groundingMetadata: search && {
      webSearchQueries: [search.query],
      groundingChunks: [{ web: { uri: search.url, title: search.title } }],
    },
  };
  const tokens = {
    promptTokenCount: usage.input,
    cachedContentTokenCount: usage.cached,
    candidatesTokenCount: usage.output - usage.reasoning,
    thoughtsTokenCount: usage.reasoning,
    totalTokenCount: usage.input + usage.output,
  };
  const chunk = (parts, fields = {}, usageMetadata = { promptTokenCount: usage.input }) => ({
    candidates: [{ content: { role: 'model', parts }, index: 0, ...fields }],
    usageMetadata,
    modelVersion: model,
  });
  const chunks = [...parts.map((part) => chunk([part])), chunk([trailing], ending, tokens)];
  return {
    whole: chunk([...parts, trailing], ending, tokens),
    frames: chunks.map((data) => `data: ${JSON.stringify(data)}\r\n\r\n`),
  };
}

export const google = {
  adapter: 'google',
  basePath: '',
  models: ['gemini-3.1-pro-preview', 'gemini-3-flash-preview', 'gemini-2.5-pro', 'gemini-2.5-flash'],
  turnPath: /^\/v1beta\/models\/(?<model>[^:/]+):(?:(?<stream>streamGenerateContent\?alt=sse)|generateContent)$/,
  listPath: '/v1beta/models',
  failures: {
    auth: [400, 'API key not valid. Please pass a valid API key.', 'API_KEY_INVALID'],
    model: [404, 'The model is not found for API version v1beta, or is not supported for generateContent.'],
    context: [400, 'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).'],
    quota: [429, 'Your prepayment credits are depleted. Please manage your project and billing.'],
    rate_limit: [429, 'Resource has been exhausted. Please retry in 0.02s.'],
    overloaded: [503, 'The model is overloaded. Please try again later.'],
    server: [500, 'An internal error has occurred.'],
  },
  errorBody: ({ message, status, code }) => ({
    error: { code: status, message, status: STATUSES[status] ?? 'INTERNAL', details: code && [{ reason: code }] },
  }),
  isAuthorised: (headers, { key }) => headers['x-goog-api-key'] === key && !headers.authorization,
  list: (models) => ({
    models: models.map(([id, facts]) => ({
      name: `models/${id}`,
      inputTokenLimit: facts.contextWindow,
      outputTokenLimit: 65536,
      supportedGenerationMethods: ['generateContent'],
      thinking: true,
    })),
  }),
  check,
  view,
  render,
};
