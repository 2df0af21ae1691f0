import { EditError } from './tools.ts';

/** A result may be this much longer than its file. */
const MAX_GROWTH = 16 * 1024 * 1024;

const toCrlf = (text: string): string => text.replace(/\r?\n/g, '\r\n');

/** Plain string replacement, except that the line endings of a CRLF file are understood and kept. */
export function replaceText(text: string | null, oldString: string, newString: string, all: boolean): string {
  // Models that know this tool from elsewhere create a file by replacing nothing.
  if (!text && !oldString) return newString;
  if (text === null) throw new EditError('There is no such file.');
  if (!oldString) throw new EditError('old_string is empty. To replace the whole file, use write_file.');
  if (oldString === newString) throw new EditError('old_string and new_string are the same.');
  const isCrlf = text.includes('\r\n') && (!/(?<!\r)\n/.test(text) || !text.includes(oldString));
  const [sought, replacement] = isCrlf ? [toCrlf(oldString), toCrlf(newString)] : [oldString, newString];
  const pieces = text.split(sought);
  const count = pieces.length - 1;
  if (count === 0) {
    throw new EditError(
      'old_string has 0 matches. Read the file again and copy the text exactly, with its indentation.',
    );
  }
  // Two matches may overlap, as `aa` does in `aaa`.
  if (!all && text.includes(sought, text.indexOf(sought) + 1)) {
    throw new EditError(
      `old_string has ${Math.max(count, 2)} matches. Include more of the text around it, or set replace_all to true.`,
    );
  }
  if (count * (replacement.length - sought.length) > MAX_GROWTH) throw new EditError('The result would be too large.');
  return pieces.join(replacement);
}
