import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 4;

/** Splits long work into slices, because every other extension shares this thread. */
export class Pace {
  #sliceStart = performance.now();

  get due(): boolean {
    return performance.now() - this.#sliceStart > SLICE_MS;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.#sliceStart = performance.now();
  }
}
