import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { inWorker } from '../core/worker.ts';
import { followGateway, restoreConfig, settleConfig, undoStalePick } from './config.ts';
import { configPath } from './home.ts';

/** Takes a few milliseconds to parse. */
const QUICK_BYTES = 16 * 1024;

/** What a window does to config.toml. Each takes the Codex home first, and only plain data. */
export const CONFIG_JOBS = { followGateway, restoreConfig, settleConfig, undoStalePick };

/** The jobs, run off this thread when the file is large enough to stall the editor. */
export function configJobs(distPath: string): typeof CONFIG_JOBS {
  const jobs = Object.entries(CONFIG_JOBS).map(([name, job]) => [
    name,
    async (...args: [home: string, ...unknown[]]) => {
      const stats = await stat(configPath(args[0])).catch(() => undefined);
      if (!stats || stats.size <= QUICK_BYTES) return Reflect.apply(job, undefined, args);
      return inWorker(join(distPath, 'config-worker.js'), { name, args });
    },
  ]);
  return Object.fromEntries(jobs);
}
