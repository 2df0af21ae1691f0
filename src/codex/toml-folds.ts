// Only the plainest TOML is matched here, so a folded line is valid and opens nothing. The parser sees all the rest.
const STRING = String.raw`"(?:[^"\\\x00-\x1f\x7f]|\\["\\])*"|'[^'\x00-\x1f\x7f]*'`;
const KEY = String.raw`[\w-]+(?:\.(?:[\w-]+|${STRING}))*`;
const SCALAR = String.raw`(?:${STRING}|true|false|0|[1-9]\d{0,14})`;
const PAIR = String.raw`${KEY} = (?:${SCALAR}|\[(?:${SCALAR}(?:, ${SCALAR})*)?\])`;
/** Bounds what the regular expression keeps on its stack. */
const MAX_FOLD_LINES = 1000;

/** The header that stands for a fold. No file holds it by chance. */
const PLACEHOLDER = `folded-${Math.random().toString(36).slice(2)}`;
const FOLD = new RegExp(String.raw`\[${PLACEHOLDER}\.(\d+)\]`, 'g');

/** Puts one header in the place of each run of plain tables, other than those below `kept`. */
export function foldTables(text: string, kept: string): { folded: string; unfold(folded: string): string } {
  const header = String.raw`(?:\[(?!${kept})${KEY}\]|\[\[(?!${kept})${KEY}\]\])`;
  const line = (content: string) => String.raw`${content}(?=\r?\n)`;
  const nextLine = String.raw`(?:\r?\n){1,9}${line(`(?:${header}|${PAIR})`)}`;
  const run = new RegExp(String.raw`(?<=\n)${line(header)}(?:${nextLine}){0,${MAX_FOLD_LINES}}`, 'g');
  const folds: string[] = [];
  return {
    folded: text.replace(run, (tables) => `[${PLACEHOLDER}.${folds.push(tables) - 1}]`),
    unfold: (folded) => folded.replace(FOLD, (_, index) => folds[index] ?? ''),
  };
}
