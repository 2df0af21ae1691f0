import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

// Recorded traffic is other people's data, so it lies beside the repository. Without it, its suites are skipped.
const ROOT = new URL('../../../shared/', import.meta.url);

export const describeWithData = (folder) => (existsSync(new URL(folder, ROOT)) ? describe : describe.skip);

export const dataFiles = (folder, pattern) =>
  existsSync(new URL(folder, ROOT)) ? readdirSync(new URL(folder, ROOT)).filter((name) => pattern.test(name)) : [];

export const dataPath = (path) => fileURLToPath(new URL(path, ROOT));
export const readData = (path) => readFileSync(new URL(path, ROOT));
export const readJsonData = (path) => JSON.parse(readData(path).toString());
