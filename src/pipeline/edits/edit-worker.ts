import { parentPort, workerData } from 'node:worker_threads';
import { convertEdits } from './convert.ts';

void convertEdits(workerData).then((converted) => parentPort?.postMessage(converted));
