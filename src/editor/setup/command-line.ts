import { settingsError } from '../../core/errors.ts';
import { tryParseJson } from '../../core/json.ts';

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;
const SHELL_SYNTAX = /[|;<>`]|&&|\$[({\w]/;

/** The program and arguments in a typed line, or in a JSON list. A backslash is itself, as in Windows paths. */
export function splitCommand(line: string): string[] {
  const list = tryParseJson(line);
  if (Array.isArray(list) && list.length > 0 && list.every((word) => typeof word === 'string')) return list;
  if (line.replace(WORD, '').trim()) throw settingsError('A quotation mark is not closed.');
  if (SHELL_SYNTAX.test(line.replace(QUOTED, ''))) {
    throw settingsError('No shell runs this command. Put pipes and variables in a script, and name the script here.');
  }
  const words = line.match(WORD)?.map((word) => word.replace(QUOTED, '$1$2'));
  if (!words) throw settingsError('The command is empty.');
  return words;
}

/** One line that `splitCommand` reads back, in which nothing is invisible. */
export function showCommand(words: readonly string[]): string {
  if (words.every((word) => /^[\w@%+=:,./\\-]+$/.test(word))) return words.join(' ');
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(words).replace(/(?! )[\p{C}\p{Z}]/gu, (mark) => mark.split('').map(escaped).join(''));
}
