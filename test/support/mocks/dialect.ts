// What the mock dialects share: refusing, the neutral view of a request, and checks common to several APIs.
import { isObject } from '../../../src/core/json.ts';

/** A request that the real API would refuse. Each dialect gives it that API's error shape. */
export class Refusal extends Error {
  constructor(
    message,
    readonly status = 400,
    readonly code = undefined,
  ) {
    super(message);
  }
}

export function demand(condition, message, status = 400, code = undefined) {
  if (!condition) throw new Refusal(message, status, code);
}

export function demandOnly(object, fields, where, status = 400) {
  for (const field of Object.keys(object)) {
    demand(fields.includes(field), `${where}.${field}: Extra inputs are not permitted`, status);
  }
}

export function demandToolNames(names, pattern) {
  for (const name of names) demand(pattern.test(name ?? ''), `Tool name '${name}' does not match ${pattern}`);
  demand(new Set(names).size === names.length, 'Tool names must be unique.');
}

export function demandObjectRoot(schema, name) {
  demand(schema?.type === 'object', `Schema of '${name}' must have type 'object'.`);
  for (const keyword of ['oneOf', 'anyOf', 'allOf']) {
    demand(!(keyword in schema), `Schema of '${name}' does not support ${keyword} at the top level.`);
  }
  for (const { $ref } of schemaNodes(schema)) {
    const target = $ref?.split('/').reduce((node, step) => (step === '#' ? schema : node?.[step]), undefined);
    demand(!$ref || target, `Schema of '${name}' refers to ${$ref}, which it does not define.`);
  }
}

/** Every subschema, never mistaking a property's name or a default value for a keyword. */
export function schemaNodes(schema) {
  if (!isObject(schema)) return [];
  const named = ['properties', '$defs', 'definitions'].flatMap((keyword) => Object.values(schema[keyword] ?? {}));
  const listed = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf', 'not'].flatMap(
    (keyword) => schema[keyword] ?? [],
  );
  return [schema, ...[...named, ...listed].flatMap(schemaNodes)];
}

/** One message in the neutral view. Each tool result is a turn of its own, with role `tool` and a `callId`. */
export const turn = (role, fields = {}) => ({ role, text: '', reasoning: '', images: [], calls: [], ...fields });

export const textOf = (parts) =>
  typeof parts === 'string' ? parts : (parts ?? []).flatMap((part) => part.text ?? []).join('\n');

export function imageAt(url) {
  const [, mediaType, base64] = /^data:([^;,]+);base64,(.*)$/s.exec(url) ?? [];
  demand(base64 || /^https?:/.test(url), 'Invalid image URL.');
  return base64 ? { mediaType, base64 } : { url };
}

export const sse = (data, event = undefined) => `${event ? `event: ${event}\n` : ''}data: ${JSON.stringify(data)}\n\n`;

/** A text in two deltas, as a stream would bring it. */
export function halves(text) {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')].filter(Boolean);
}

/** The statuses and codes of OpenAI's API, which the Chat and Responses dialects share. */
export const OPENAI_FAILURES = {
  auth: [401, 'Incorrect API key provided.', 'invalid_api_key'],
  model: [404, 'The model does not exist or you do not have access to it.', 'model_not_found'],
  context: [400, 'Your input exceeds the context window of this model.', 'context_length_exceeded'],
  quota: [429, 'You exceeded your current quota, please check your plan and billing details.', 'insufficient_quota'],
  rate_limit: [429, 'Rate limit reached for requests. Please try again in 20ms.', 'rate_limit_exceeded'],
  overloaded: [503, 'The engine is currently overloaded, please try again later.'],
  server: [500, 'The server had an error while processing your request.'],
};

export const openAiError = ({ message, status, code }) => ({
  error: { message, type: status < 500 ? 'invalid_request_error' : 'server_error', param: null, code: code ?? null },
});
