import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { inWorker } from '../platform/worker.ts';
import { followGateway, isInUse, restoreConfig, settleConfig, undoStalePick } from './config.ts';
import { configPath } from './home.ts';

/** Takes a few milliseconds to parse. */
const QUICK_BYTES = 16 * 1024;

/** What a window does to config.toml. Each takes the Codex home first, and only plain data. */
export const CONFIG_JOBS = { followGateway, restoreConfig, settleConfig, undoStalePick };

async function mayStall(home: string): Promise<boolean> {
  const stats = await stat(configPath(home)).catch(() => undefined);
  return !!stats && stats.size > QUICK_BYTES && isInUse(home);
}

/** The jobs, run off this thread when the file is large enough to stall the editor. */
export function configJobs(distPath: string): typeof CONFIG_JOBS {
  const jobs = Object.entries(CONFIG_JOBS).map(([name, job]) => [
    name,
    async (...args: [home: string, ...unknown[]]) => {
      if (await mayStall(args[0])) return inWorker(join(distPath, 'config-worker.js'), { name, args });
      return Reflect.apply(job, undefined, args);
    },
  ]);
  return Object.fromEntries(jobs);
}
