import * as z from 'zod/mini';
import { type Part, type TextPart, textPart } from '../../core/conversation/index.ts';
import { invalidField } from '../../core/errors.ts';
import { optionalText, validate } from './validate.ts';

const contentPart = z.object({
  type: z.string(),
  text: optionalText,
  refusal: optionalText,
  image_url: optionalText,
  detail: optionalText,
  encrypted_content: optionalText,
});

/** OpenAI's ciphertext is a Fernet token. Between other models' agents, the same field holds plain text. */
export const isCiphertext = (content: string): boolean => /^gAAAA[\w-]{40,}={0,2}$/.test(content);

/** The parts of a message or of a tool's output. */
export function parseContent(content: unknown, path: string): Part[] {
  if (typeof content === 'string') return [textPart(content)];
  if (!Array.isArray(content)) throw invalidField(path, 'must be a string or an array');
  return content.map((raw, index) => parsePart(raw, `${path}[${index}]`));
}

/**
 * A whole PNG, JPEG, GIF or WebP that is a whole value in JSON, which may itself be quoted. One in a page or a style
 * sheet stays text, since the model may have to edit around it.
 */
const IMAGE_IN_JSON =
  /(?=data:image)(?<=^"?|(?:":|[[,])\s{0,40}\\*")(data:image\\*\/[a-z]+;base64,(?=iVBOR|\\*\/9j|R0lGOD|UklGR)[\w+/\\]+(?<!\\)={0,2})(?=\\*"|\s*$)/;

const liftImages = (text: string): Part[] =>
  text.split(IMAGE_IN_JSON).flatMap((piece, index): Part[] => {
    if (index % 2 === 1) return [{ type: 'image', url: piece.replaceAll('\\', '') }];
    return piece ? [textPart(piece)] : [];
  });

/** A tool's output. An image that it holds as a data URL becomes a part, since no model can read base64. */
export function parseOutput(output: unknown, path: string): { parts: Part[]; isRewritten: boolean } {
  const given = parseContent(output, path);
  const holdsImage = (part: Part): part is TextPart =>
    part.type === 'text' && part.text.includes('data:image') && IMAGE_IN_JSON.test(part.text);
  if (!given.some(holdsImage)) return { parts: given, isRewritten: false };
  return { parts: given.flatMap((part) => (holdsImage(part) ? liftImages(part.text) : [part])), isRewritten: true };
}

function parsePart(raw: unknown, path: string): Part {
  const { type, text, refusal, image_url, detail, encrypted_content } = validate(contentPart, raw, path);
  switch (type) {
    case 'input_text':
    case 'output_text':
    case 'text':
      if (typeof text !== 'string') throw invalidField(`${path}.text`, 'must be a string');
      return textPart(text);
    case 'refusal':
      return textPart(refusal ?? '');
    case 'input_image':
      return image_url ? { type: 'image', url: image_url, detail: detail ?? undefined } : textPart('[image]');
    case 'encrypted_content':
      return textPart(isCiphertext(encrypted_content ?? '') ? '[encrypted by OpenAI]' : (encrypted_content ?? ''));
    default:
      return textPart(`[${type.replace(/^input_/, '').slice(0, 40)} left out]`);
  }
}
