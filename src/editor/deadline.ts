/** Settles as `work` does, or as `otherwise` does once the time is up. */
export function within<T>(milliseconds: number, work: PromiseLike<T>, otherwise: () => T): Promise<T> {
  let timer: NodeJS.Timeout;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, milliseconds))).then(otherwise);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
