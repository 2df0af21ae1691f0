import { cached } from '../core/cached.ts';

/** Fits a thing to each set of limits once. It gives the same object each time, so that the thread's memo still holds. */
export function cachedByLimits<Whole extends object, Limits extends (number | boolean)[], Fitted>(
  fit: (whole: Whole, ...limits: Limits) => Fitted,
) {
  const formsOf = cached((_whole: Whole) => new Map<string, Fitted>());
  return (whole: Whole, ...limits: Limits): Fitted => {
    const [forms, key] = [formsOf(whole), limits.join()];
    if (!forms.has(key)) forms.set(key, fit(whole, ...limits));
    return forms.get(key) as Fitted;
  };
}
