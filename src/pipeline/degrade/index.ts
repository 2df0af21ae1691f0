import { intercept, perThread, type Step } from '../../core/call.ts';
import { type Item, imagesIn, type ModelRequest } from '../../core/conversation.ts';
import { GatewayError } from '../../core/errors.ts';
import { type Quirks, searchesNatively, slugOf, type Target } from '../../core/provider.ts';

const MAX_CONCESSIONS = 3;

/** What one model has refused in one thread. */
interface Conceded {
  /** Opaque items and images. */
  refused: WeakSet<object>;
  hasRefusedState?: boolean;
  target?: { reasoning?: false; quirks?: Quirks };
}

interface Rule {
  kind?: 'quota';
  complaint: RegExp;
  notice: string;
  /** Gives the feature up, and says whether the request had it. */
  concede(conceded: Conceded, request: ModelRequest, target: Target): boolean;
}

function refuse(conceded: Conceded, things: readonly object[]): boolean {
  const fresh = things.filter((thing) => !conceded.refused.has(thing));
  for (const thing of fresh) conceded.refused.add(thing);
  return fresh.length > 0;
}

const assume =
  (quirk: 'requiresReasoning' | 'noStreamOptions' | 'noJsonWithTools' | 'functionsOnly'): Rule['concede'] =>
  (conceded, _request, { provider }) => {
    conceded.target = { ...conceded.target, quirks: { ...conceded.target?.quirks, [quirk]: true } };
    return provider.wire.learnableQuirks?.includes(quirk) === true && !provider.quirks[quirk];
  };

function withoutSearch(conceded: Conceded, { webSearch }: ModelRequest, target: Target): boolean {
  conceded.target = { ...conceded.target, quirks: { ...conceded.target?.quirks, webSearch: false } };
  return webSearch !== undefined && searchesNatively(target, webSearch.allowedDomains);
}

const isOpaque = (item: Item): boolean =>
  item.type === 'reasoning' || (item.type === 'native' && item.sealed === 'summary');

const RULES: Rule[] = [
  {
    complaint:
      /signature|encrypted.content|different conversation|thinking.{0,40}cannot be modified|of type 'reasoning'/i,
    notice: 'Earlier reasoning or an encrypted summary was left out, because the provider no longer accepts it.',
    concede(conceded, { items }) {
      conceded.hasRefusedState = true;
      return refuse(conceded, items.filter(isOpaque));
    },
  },
  {
    complaint:
      /web.?(search|access)|google.?search|search (grounding|tool)|tool use with function calling|server.?side.?tool/i,
    notice: "Web search was left out, because the provider's account or model does not allow it.",
    concede: withoutSearch,
  },
  {
    // A Gemini key with no allowance for search is told only this, without the metric that a real limit names.
    kind: 'quota',
    complaint: /^You exceeded your current quota(?!.*metric)/,
    notice: 'Web search was left out, in case it is the allowance for that which is used up.',
    concede: (conceded, request, target) =>
      target.provider.wire.vendor === 'google' && withoutSearch(conceded, request, target),
  },
  {
    complaint:
      /(invalid value|unsupported|unknown|not supported).{0,40}\b(custom|namespace|tool_search)\b|\b(custom|namespace|tool_search)\b.{0,40}not supported/i,
    notice: "Codex's tools were sent as plain functions, since the model takes no other kind.",
    concede: assume('functionsOnly'),
  },
  {
    complaint: /(response_format|json mode|structured output).{0,60}(tool|function)|tools.{0,60}response_format/i,
    notice: 'JSON was asked for in the prompt, because the provider does not enforce it beside tools.',
    concede: assume('noJsonWithTools'),
  },
  {
    complaint:
      /\bimages?\b|image_url|input_image|\bvision\b|multi-?modal|content\.type|item type in content|content must be a string/i,
    notice: 'Images were not sent, because the model refused them.',
    concede: (conceded, { items }, { model }) => model.images && refuse(conceded, imagesIn(items)),
  },
  {
    complaint: /reasoning_content.{0,60}(must|missing|required)|missing.{0,20}reasoning_content/i,
    notice: "Other models' turns were given placeholder reasoning, which this provider requires.",
    concede: assume('requiresReasoning'),
  },
  {
    complaint: /stream_options/,
    notice: 'Token usage was not asked for, because the provider refuses that option.',
    concede: assume('noStreamOptions'),
  },
  {
    complaint: /reasoning[._ ]?effort|does not support (thinking|reasoning)/i,
    notice: 'The reasoning effort was left out, because the model does not take one.',
    concede(conceded, { effort }, { model }) {
      if (model.reasoning !== undefined || !effort) return false;
      conceded.target = { ...conceded.target, reasoning: false };
      return true;
    },
  },
];

/** A feature that a provider refuses is left out from then on, so that it cannot end a thread for good. */
class Concessions {
  readonly #bySlug = new Map<string, Conceded>();

  to(target: Target): Conceded | undefined {
    return this.#bySlug.size > 0 ? this.#bySlug.get(slugOf(target)) : undefined;
  }

  /** The notice for the user if the request, as it was sent, is worth sending again without something. */
  concede(error: GatewayError, request: ModelRequest, target: Target): string | undefined {
    const { quote = '', status = 400 } = error.details;
    // llama.cpp answers an image that it cannot take with a 500.
    const isRefusal = status >= 400 && status < 500 ? !error.retryable : /not support/i.test(quote);
    if (!isRefusal || error.kind === 'context' || status === 401) return undefined;
    const conceded = this.to(target) ?? { refused: new WeakSet() };
    for (const rule of RULES) {
      if ((rule.kind === 'quota') !== (error.kind === 'quota')) continue;
      const trial = { ...conceded };
      if (!rule.complaint.test(quote) || !rule.concede(trial, request, target)) continue;
      this.#bySlug.set(slugOf(target), trial);
      return rule.notice;
    }
    return undefined;
  }
}

/** The target as the provider has shown itself to be. */
function amendTarget(target: Target, conceded?: Conceded): Target {
  if (!conceded?.target) return target;
  const { provider, model } = target;
  const { quirks, reasoning = model.reasoning } = conceded.target;
  return { provider: { ...provider, quirks: { ...provider.quirks, ...quirks } }, model: { ...model, reasoning } };
}

function withoutState(item: Item): Item {
  if (item.type === 'reasoning') return { ...item, issuer: undefined, state: {} };
  return (item.type === 'native' && item.standIn) || item;
}

function amendRequest(request: ModelRequest, conceded?: Conceded): ModelRequest {
  if (!conceded?.hasRefusedState) return request;
  return { ...request, items: request.items.map((item) => (conceded.refused.has(item) ? withoutState(item) : item)) };
}

const concessionsOf = perThread(() => new Concessions());

export const degrade: Step = (next) => async (asked, context, sink) => {
  const concessions = concessionsOf(context.thread);
  for (let count = 0; ; count++) {
    const conceded = concessions.to(context.target);
    const target = amendTarget(context.target, conceded);
    const request = amendRequest(asked, conceded);
    const refusesImage = conceded && ((image: object) => conceded.refused.has(image));
    let wasAccepted = false;
    const watched = intercept(sink, (event) => {
      wasAccepted ||= event.type === 'headers';
      sink.emit(event);
    });
    try {
      return await next(request, { ...context, target, refusesImage }, watched);
    } catch (error) {
      const mayRepeat = !(wasAccepted && sink.hasOutput()) && !asked.exact && count < MAX_CONCESSIONS;
      const notice = mayRepeat && error instanceof GatewayError && concessions.concede(error, request, target);
      if (!notice) throw error;
      context.notify?.(notice);
    }
  }
};
