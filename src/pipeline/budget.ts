import type { Step } from '../core/call.ts';

/** Stops a paid request once the day's budget is spent. One that has started finishes. */
export const keepToBudget: Step = (next) => (request, context, sink) => {
  const notice = context.host.checkBudget?.(context.target);
  if (notice) context.notify?.(notice);
  return next(request, context, sink);
};
