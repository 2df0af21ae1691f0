import { extname, join } from 'node:path';
import { MB } from '../../core/limits.ts';
import { inWorker } from '../../platform/worker.ts';

export interface ShrinkJob {
  url: string;
  /** The longest side, and the most base64, that the result may have. */
  side: number;
  bytes: number;
}

const WORKER = join(__dirname, `shrink-worker${extname(__filename)}`);

/** More than any provider takes in one request, so that a thread does not push out its own images. */
const MAX_KEPT_BYTES = 64 * MB;
const IDLE_MS = 60 * 60_000;

/** By content, so that they outlast a thread's memo. The least recently used comes first. */
const kept = new Map<string, { url: Promise<string | undefined>; bytes: number }>();
const idle = setTimeout(() => kept.clear(), IDLE_MS).unref();

function makeRoom(): void {
  let bytes = [...kept.values()].reduce((sum, entry) => sum + entry.bytes, 0);
  for (const [key, oldest] of kept) {
    if (bytes <= MAX_KEPT_BYTES) break;
    bytes -= oldest.bytes;
    kept.delete(key);
  }
}

/** A smaller data URL, or `undefined` for an image that cannot be decoded. One 4K image would stall us for 0.7 s. */
export async function shrinkImage(id: string, job: ShrinkJob): Promise<string | undefined> {
  const key = `${id} ${job.side} ${job.bytes}`;
  const entry = kept.get(key) ?? { url: inWorker<string>(WORKER, job).catch(() => undefined), bytes: 0 };
  kept.delete(key);
  kept.set(key, entry);
  idle.refresh();
  const url = await entry.url;
  entry.bytes = url?.length ?? 0;
  makeRoom();
  return url;
}
