import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 4;

/** Splits long work into slices, because every other extension shares this thread. */
export class Pace {
  private sliceStart = performance.now();

  get due(): boolean {
    return performance.now() - this.sliceStart > SLICE_MS;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.sliceStart = performance.now();
  }
}

/** Gives the last of these modules. Those before it are the large parts of what it imports: each gets its own slice. */
export async function loadInSlices<Last>(...loads: [...(() => unknown)[], () => Promise<Last>]): Promise<Last> {
  let loaded: unknown;
  for (const load of loads) loaded = await setImmediate().then(load);
  return setImmediate(loaded as Last);
}
