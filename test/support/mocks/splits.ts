import fc from 'fast-check';

/** Offsets at which to break `length` bytes, the same for the same seed. */
export const randomSplits = (length, seed, count = 40) =>
  [...new Set(fc.sample(fc.noBias(fc.integer({ min: 1, max: length - 1 })), { seed, numRuns: count }))].sort(
    (a, b) => a - b,
  );

export const everyByte = (length) => Array.from({ length: length - 1 }, (_, index) => index + 1);
