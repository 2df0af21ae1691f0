import { EFFORTS, type Effort, type Model, USUAL_EFFORTS } from '../core/provider/index.ts';

/** Thinking tokens, for models that take a budget. */
export const THINKING_BUDGETS: Record<Effort, number> = {
  none: 0,
  minimal: 1024,
  low: 4096,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_000,
};

/** The effort to think with: the user's choice for this model, else Codex's. */
export const wantedEffort = (model: Model, asked?: Effort): Effort | undefined =>
  model.reasoning === false ? undefined : (model.effort ?? asked);

/** The nearest effort that the model accepts. Of two equally near, the one toward `high`. */
export function clampEffort(model: Model, wanted: Effort): Effort {
  const gap = (from: Effort, to: Effort) => Math.abs(EFFORTS.indexOf(from) - EFFORTS.indexOf(to));
  const distance = (effort: Effort) => gap(effort, wanted) * EFFORTS.length + gap(effort, 'high');
  const accepted = model.efforts?.length ? model.efforts : USUAL_EFFORTS;
  // A little thinking is never rounded to none at all.
  const candidates =
    wanted === 'none' || accepted.length === 1 ? accepted : accepted.filter((effort) => effort !== 'none');
  return candidates.reduce((best, effort) => (distance(effort) < distance(best) ? effort : best));
}
