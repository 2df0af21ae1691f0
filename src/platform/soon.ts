const waiting: (() => void)[] = [];

/** For work that a provider's request need not wait for. It shares one immediate, since each of those delays the request. */
export function soon(work: () => void): void {
  if (waiting.push(work) === 1) setImmediate(runWaiting);
}

function runWaiting(): void {
  const due = waiting.splice(0);
  try {
    while (due.length > 0) due.shift()?.();
  } finally {
    // One that throws must not take the others with it.
    due.forEach(soon);
  }
}
