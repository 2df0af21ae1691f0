import { once } from 'node:events';
import { extname, join } from 'node:path';
import { Worker } from 'node:worker_threads';

export interface ShrinkJob {
  url: string;
  /** The longest side, and the most base64, that the result may have. */
  side: number;
  bytes: number;
}

const WORKER = join(__dirname, `shrink-worker${extname(__filename)}`);

/** A smaller data URL, or `undefined` for an image that cannot be decoded. One 4K image would stall us for 0.7 s. */
export async function shrinkImage(job: ShrinkJob): Promise<string | undefined> {
  try {
    const [url] = await once(new Worker(WORKER, { workerData: job }), 'message');
    return url;
  } catch {
    return undefined;
  }
}
