import type { ServerResponse } from 'node:http';
import type { Usage } from '../core/activity.ts';
import type { CallContext, ModelCall, Sink } from '../core/call.ts';
import { NO_USAGE } from '../core/conversation/estimate.ts';
import type { ModelRequest } from '../core/conversation/index.ts';
import { settingsError } from '../core/errors.ts';
import { asCount, asObject, isObject, tryParseJson } from '../core/json.ts';
import { LIMITS } from '../core/limits.ts';
import { isPassthrough, type Price, type Target } from '../core/provider/index.ts';
import { keepToBudget } from '../pipeline/budget.ts';
import { meter } from '../pipeline/meter.ts';
import type { ProviderAccess } from '../upstream/access.ts';
import { headersForCodex } from '../upstream/auth/chatgpt.ts';
import { credentialsFor } from '../upstream/auth/index.ts';
import { Upstream } from '../upstream/request.ts';
import { routedToWorkspace } from '../upstream/workspace-routing.ts';

const SEARCH_PATH = '/alpha/search';
/** Codex draws with `gpt-image-2`, whose successors cost the same. An image among the input costs more than text. */
const IMAGE_PRICE = { models: /^gpt-image-2/, input: 5, imageInput: 8, output: 30 };
const NO_REQUEST: ModelRequest = { items: [], tools: [], toolChoice: 'none', raw: {} };
const UNSEEN: Sink = { emit() {}, hasOutput: () => false, flush: () => undefined };

/** Passes on one of the calls that Codex makes beside its turns: an image to generate, or a search. */
export async function forwardCall(
  access: ProviderAccess,
  context: CallContext,
  path: string,
  bytes: Buffer,
  response: ServerResponse,
) {
  const { caller, signal } = context;
  const target = servingTarget(context, path);
  const { provider, model } = target;
  const isSearch = path === SEARCH_PATH;
  const search = isSearch ? tryParseJson(bytes.toString()) : undefined;
  const billed = isSearch ? searchTarget(target) : imageTarget(target, bytes);

  const call: ModelCall = async (_request, _context, sink) => {
    const routed = await routedToWorkspace(access, {
      provider,
      credentials: await credentialsFor(access, target, caller),
      url: new URL(provider.wire.apiUrl(provider, path)),
      headers: { 'content-type': caller?.headers['content-type'] ?? 'application/json' },
      // A search names the thread's model by our slug.
      body: [isObject(search) ? Buffer.from(JSON.stringify({ ...search, model: model.id })) : bytes],
      signal,
    });
    const upstream = await Upstream.open(access, routed);
    const reply = await upstream.text(LIMITS.eventBytes);
    const contentType = String(upstream.headers['content-type'] ?? 'application/json');
    response.writeHead(200, { ...headersForCodex(upstream.headers), 'content-type': contentType }).end(reply);
    const usage = isSearch ? { ...NO_USAGE, searches: 1 } : imageUsage(reply, billed.model.price);
    if (usage) sink.emit({ type: 'usage', usage });
    return { finish: { type: 'finish', reason: 'completed' } };
  };
  await meter(keepToBudget(call))(
    NO_REQUEST,
    { ...context, target: billed, purpose: isSearch ? 'search' : 'side' },
    UNSEEN,
  );
}

function servingTarget({ target, helper }: CallContext, path: string): Target {
  const serving = [target, helper].find(
    (candidate) => candidate && isPassthrough(candidate.provider) && !candidate.provider.quirks.basicResponses,
  );
  if (serving) return serving;
  const cause = `${target.provider.name} has no ${path}, which only OpenAI's API offers.`;
  throw settingsError(`${cause} Switch to an OpenAI model, or make one the helper model.`);
}

/** A search has no tokens, so without a price of its own it is of unknown cost, and not free. */
const searchTarget = ({ provider, model }: Target): Target => ({
  provider,
  model: { ...model, price: model.price?.search === undefined ? undefined : model.price },
});

function imageTarget({ provider, model }: Target, body: Buffer): Target {
  // Parsing megabytes of images for this one field would stall the editor.
  const at = body.indexOf('"model":');
  const id = /^"model":\s*"([\w./-]+)"/.exec(body.toString('latin1', at, at + 120))?.[1] ?? 'image';
  // A provider whose chat models have no price is not billed at OpenAI's rates.
  const usual = model.price && IMAGE_PRICE.models.test(id) ? IMAGE_PRICE : undefined;
  return { provider, model: { ...model, id, price: provider.models[id]?.price ?? usual } };
}

function imageUsage(reply: string, price?: Price): Usage | undefined {
  const { usage } = asObject(tryParseJson(reply));
  if (!isObject(usage)) return undefined;
  const [input, output] = [asCount(usage.input_tokens), asCount(usage.output_tokens)];
  if (price !== IMAGE_PRICE) return { ...NO_USAGE, input, output };
  const images = Math.min(input, asCount(asObject(usage.input_tokens_details).image_tokens));
  const cost = ((input - images) * price.input + images * IMAGE_PRICE.imageInput + output * price.output) / 1e6;
  return { ...NO_USAGE, input, output, cost };
}
