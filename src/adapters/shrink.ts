import { extname, join } from 'node:path';
import { inWorker } from '../platform/worker.ts';

export interface ShrinkJob {
  url: string;
  /** The longest side, and the most base64, that the result may have. */
  side: number;
  bytes: number;
}

const WORKER = join(__dirname, `shrink-worker${extname(__filename)}`);

/** A smaller data URL, or `undefined` for an image that cannot be decoded. One 4K image would stall us for 0.7 s. */
export const shrinkImage = (job: ShrinkJob): Promise<string | undefined> =>
  inWorker<string>(WORKER, job).catch(() => undefined);
