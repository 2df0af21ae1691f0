import { parentPort, workerData } from 'node:worker_threads';
import { CONFIG_JOBS } from './config-jobs.ts';

const job = CONFIG_JOBS[workerData.name as keyof typeof CONFIG_JOBS];

// A rejection ends the worker, and reaches its parent as an error.
void Reflect.apply(job, undefined, workerData.args).then((result: unknown) => parentPort?.postMessage(result));
