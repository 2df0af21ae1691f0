// Every server words an overflow in its own way, so it is recognised by its parts: something is over a limit, and that
// something is the context, or else the size of the input as a whole.

const EXCESS =
  /exceed|too.(long|large|big|many)|(longer|larger|greater|more) than|overflow|(over|beyond|past) the|(not|n.t) fit|(is|of) only|reduce|must (be|have) (<|less|at most)|maximum .{0,30}\bis\b|reached|\bfull\b|range of|超[过出长]|过长/i;
const CONTEXT = /context.?(window|length|size|limit)|\bn_ctx\b|max(imum)?.(model|sequence|seq|prompt).len|上下文/i;
const INPUT = /\b(prompt|inputs?|messages?|conversation|history|request|payload|tokens)\b|输入/i;
const SIZE = /token|length|long|large|\bbig|size|长/i;
/** Limits that a shorter thread would not meet either. */
const OTHER_LIMIT =
  /\b(images?|files?|tools?|functions?|schemas?|names?|(\w+_)?ids?|headers?|rate|quota|took)\b|(string|array) too long|max_?(output_?|completion_|new_)?tokens|(output|completion) tokens|per (min|hour|day)|time(d |d?)out|deadline|\bwait/i;

export const meansOverflow = (message: string): boolean =>
  EXCESS.test(message) &&
  (CONTEXT.test(message) || (INPUT.test(message) && SIZE.test(message) && !OTHER_LIMIT.test(message)));
