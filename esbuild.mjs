import { existsSync } from 'node:fs';
import { build } from 'esbuild';

const entryPoints = {
  extension: 'src/extension.ts',
  serve: 'src/serve.ts',
  'shrink-worker': 'src/adapters/shrink-worker.ts',
  watcher: 'src/codex/watcher.ts',
  uninstall: 'src/codex/uninstall.ts',
  shim: 'src/codex/shim.ts',
};

await build({
  entryPoints: Object.fromEntries(Object.entries(entryPoints).filter(([, path]) => existsSync(path))),
  outdir: 'dist',
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  external: ['vscode'],
  logLevel: 'warning',
});
