// Installs the dependencies when they are missing or out of date. It runs before any of them, on Node 20.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const root = new URL('../../', import.meta.url);
const packagesIn = (path) => JSON.parse(readFileSync(new URL(path, root), 'utf8')).packages;

function isInstalled() {
  // npm writes this record last, so an interrupted install leaves none.
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(new URL(record, root))) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn('package-lock.json')).every(([path, { version, optional }]) =>
    installed[path] ? installed[path].version === version && existsSync(new URL(path, root)) : !path || optional,
  );
}

if (!isInstalled()) {
  console.log('Installing dependencies with npm ci');
  // The `node` on PATH may be the one in node_modules, which is about to be replaced.
  const { npm_node_execpath: node, npm_execpath: npm } = process.env;
  const args = ['ci', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  const options = { cwd: fileURLToPath(root), stdio: 'inherit' };
  const { status } = npm
    ? spawnSync(node, [npm, ...args], options)
    : spawnSync(`npm ${args.join(' ')}`, { ...options, shell: true });
  process.exitCode = status ?? 1;
}
