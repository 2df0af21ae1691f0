import { type Answer, BACK, type Frame } from './prompts.ts';

/** Shows one prompt and yields the step after it. */
export interface Step {
  (frame: Frame): Promise<Answer<Step>>;
  isAction?: true;
}

/** A step that does something, such as a paid check. Going back passes over it, so that it is not done again. */
export const action = (step: Step): Step => Object.assign(step, { isAction: true as const });

/**
 * Runs steps from the last of `trail`, which is kept up to date so that a later call can carry on. A step that is on
 * the trail already is returned to. True when the user went back from the first.
 */
export async function runSteps(title: string, trail: Step[], canLeaveBack = false): Promise<boolean> {
  for (let step = trail.at(-1); step; step = trail.at(-1)) {
    const next = await step({ title, canGoBack: canLeaveBack || trail.length > 1, staysOpen: true });
    if (next === BACK && trail.length === 1) return true;
    if (next === BACK || step.isAction) trail.pop();
    if (!next) return false;
    if (next === BACK) continue;
    if (trail.includes(next)) trail.length = trail.indexOf(next);
    trail.push(next);
  }
  return false;
}
