import { once } from 'node:events';

/** Runs a script on a thread of its own, and yields the one message that it posts. */
export async function inWorker<Result>(script: string, workerData: unknown): Promise<Result> {
  const { Worker } = await import('node:worker_threads');
  const [result] = await once(new Worker(script, { workerData }), 'message');
  return result;
}
