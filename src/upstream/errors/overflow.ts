// Every server words an overflow in its own way, so it is recognised by its parts: something is over a limit, and that
// something is the context, or else the size of the input as a whole.

const EXCESS =
  /exceed|too.(long|large|big|many)|(longer|larger|greater|more) than(?! or equal)|overflow|(over|beyond|past) the|(not|n.t) fit|(is|of) only|only supports|reduce|must (be|have) (<|less|at most)|maximum .{0,30}\bis\b|reached|\bfull\b|range of|超[过出长]|过长/i;
const CONTEXT =
  /context.?(window|length|size|limit|overflow)|\bn_ctx\b|max(imum)?.(model|sequence|seq|prompt).len|上下文/i;
const INPUT = /\b(prompt|inputs?|messages?|conversation|history|request|payload|tokens)\b|输入|请求/i;
const SIZE = /token|length|long|large|\bbig|size|长/i;
/** The thread as a whole, whatever else is named beside it. */
const THREAD =
  /\b(total|prompt|inputs?)`? tokens?\b|\bprompt\b.{0,20}too long|'input(\[\d+\]\.(output|content)\S*)?': \w+ too long/i;
/** Limits that a shorter thread would not meet either: on one part of the request, on time, and on the output. */
const PART =
  /\b(images?|files?|tools?|functions?|schemas?|names?|(\w+_)?ids?|headers?)\b|(string|array) too long|max_?(output_?|completion_|new_)?tokens|(output|completion) tokens/i;
const TIME = /\b(rate|quota|took|retries)\b|per (min|hour|day)|time(d |d?)out|time limit|deadline|\bwait/i;
const OUTPUT_CAP = /^\W*max_\w*tokens\W* must be less/i;

/** Where the limit stands among the message's numbers, the surest first. */
const LIMITS = [
  / (?:>|<=) (\d+)\b/,
  /\b(\d+) maximum context/i,
  /(?:\blimit|context (?:length|size|window)|maximum|allowed|max size|max_prompt_tokens)(?:(?! (?:by|id)\b)[a-z :(]){0,24}(\d+)\b/i,
];
/** No model has a smaller window, or a number so long. */
const PLAUSIBLE_LIMIT = /^\d{4,8}$/;

export function meansOverflow(message: string): boolean {
  if (!EXCESS.test(message) || OUTPUT_CAP.test(message)) return false;
  if (CONTEXT.test(message)) return true;
  return (
    !TIME.test(message) && (THREAD.test(message) || (INPUT.test(message) && SIZE.test(message) && !PART.test(message)))
  );
}

/** The most tokens that a message says a request may hold. It is kept as the model's window, so doubt gives none. */
export function tokenLimitIn(message: string): number | undefined {
  const countsTokens = /token|context|current length/i.test(message) && !/\d ?(bytes|[KM]i?B|char)/i.test(message);
  const plain = message.replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const limit = LIMITS.map((pattern) => pattern.exec(plain)?.[1] ?? '').find((digits) => PLAUSIBLE_LIMIT.test(digits));
  return countsTokens && limit ? Number(limit) : undefined;
}
