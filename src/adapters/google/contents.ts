import type { Content, Part as GeminiPart } from '@google/genai';
import { type Call, callsOf, type Part, type Result, type Turn } from '../../core/conversation/index.ts';
import { asObjects, asText } from '../../core/json.ts';
import type { AdapterRequest } from '../base.ts';
import { argumentsObject, legalCallId } from '../functions.ts';
import { contentPartsToText, IMAGE_MARKER, imagesIn, parseDataUrl } from '../image.ts';
import { IMAGES_CAPTION, ownState, partsOf, userParts } from '../prompt.ts';
import type { GoogleState } from './stream.ts';

/** Google's documented signature for a call that Gemini did not make. */
const FOREIGN_SIGNATURE = 'skip_thought_signature_validator';

export function encodeTurn(request: AdapterRequest, turn: Turn): Content[] {
  if (turn.role === 'system') return [];
  if (turn.role === 'user') return [{ role: 'user', parts: userParts(turn).map(contentPart) }];
  const contents: Content[] = [{ role: 'model', parts: modelParts(request, turn) }];
  if (turn.results.length === 0) return contents;

  const nestsImages = isVersion3(request);
  const responses = callsOf(turn).map((call, index) => responsePart(request, call, turn.results[index] as Result));
  contents.push({ role: 'user', parts: responses });
  const images = nestsImages ? [] : imagesIn(turn.results).map(contentPart);
  if (images.length > 0) contents.push({ role: 'user', parts: [{ text: IMAGES_CAPTION }, ...images] });
  return contents;
}

const wireId = ({ provider }: AdapterRequest, { id }: Call) =>
  provider.quirks.noCallIds ? undefined : legalCallId(id);

const isVersion3 = ({ model }: AdapterRequest): boolean => model.thinking !== 'budget';

function contentPart(part: Part): GeminiPart {
  if (part.type === 'text') return { text: part.text };
  const data = parseDataUrl(part.url);
  return data ? { inlineData: { mimeType: data.mediaType, data: data.base64 } } : { text: IMAGE_MARKER.text };
}

function responsePart(request: AdapterRequest, call: Call, result: Result): GeminiPart {
  const images = isVersion3(request) ? imagesIn([result]).map(contentPart) : [];
  // The output stays a string: in an object, Gemini takes a `$ref` key for a reference to media.
  const response = { output: contentPartsToText(result.parts) };
  const name = request.names.nameOf(call);
  return {
    functionResponse: { id: wireId(request, call), name, response, parts: images.length > 0 ? images : undefined },
  };
}

function modelParts(request: AdapterRequest, turn: Turn): GeminiPart[] {
  const parts: GeminiPart[] = [];
  const callSignatures = new Map<unknown, string>();
  for (const item of turn.items) {
    const state: GoogleState | undefined = ownState(item, request.issuer);
    const signature = asText(state?.signature);
    if (item.type === 'call') {
      const functionCall = { id: wireId(request, item), name: request.names.nameOf(item), args: argumentsObject(item) };
      parts.push({ functionCall, thoughtSignature: callSignatures.get(item.issuedId) });
      callSignatures.delete(item.issuedId);
    } else if (!state) {
      const text = contentPartsToText(partsOf(item));
      if (text) parts.push({ text });
    } else if (state.callId) callSignatures.set(state.callId, signature);
    else if (signature) signText(parts, signature);
    else {
      // Google's own calls go back only with the setting that brought them.
      const kept = asObjects(state.parts).filter((part) => request.webSearch || part.thought);
      parts.push(...kept.map((part) => ({ ...part })));
    }
  }
  const firstCall = parts.find((part) => part.functionCall);
  if (firstCall && isVersion3(request)) firstCall.thoughtSignature ||= FOREIGN_SIGNATURE;
  return parts.length > 0 ? parts : [{ text: '(no reply)' }];
}

function signText(parts: GeminiPart[], thoughtSignature: string): void {
  const last = parts.at(-1);
  if (last?.text && !last.thoughtSignature) last.thoughtSignature = thoughtSignature;
  else parts.push({ text: '', thoughtSignature });
}
