/** Computes once per argument, and keeps the result for as long as that object lives. */
export function cached<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const values = new WeakMap<Key, Value>();
  return (key) => {
    const known = values.get(key);
    if (known !== undefined || values.has(key)) return known as Value;
    const value = compute(key);
    values.set(key, value);
    return value;
  };
}

/** Like `cached`, but kept on the owner itself. A weak map is slow to take a new key, as it must for each new thread. */
export function attached<Owner extends object, Value extends object>(create: () => Value): (owner: Owner) => Value {
  const key = Symbol();
  return (owner: Owner & { [key]?: Value }) => (owner[key] ??= create());
}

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
