import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

// Each `import * as vscode` would otherwise copy the whole API at start-up, once per file.
const oneVscodeImport = {
  name: 'one-vscode-import',
  setup(build) {
    build.onResolve({ filter: /^vscode$/ }, ({ path, namespace }) =>
      namespace === 'api' ? { path, external: true } : { path, namespace: 'api' },
    );
    build.onLoad({ filter: /^vscode$/, namespace: 'api' }, () => ({ contents: "export * from 'vscode';" }));
  },
};

// Node steps over a string much faster than over an object literal, and the model snapshot is a sixth of the bundle.
const jsonAsText = {
  name: 'json-as-text',
  setup(build) {
    build.onLoad({ filter: /model-snapshot\.json$/ }, ({ path }) => ({
      contents: `module.exports = JSON.parse(${JSON.stringify(JSON.stringify(readJson(path)))});`,
    }));
  },
};

const { metafile } = await build({
  entryPoints: {
    extension: 'src/extension.ts',
    serve: 'src/serve.ts',
    'shrink-worker': 'src/adapters/shrink-worker.ts',
    'edit-worker': 'src/pipeline/edits/edit-worker.ts',
    watcher: 'src/codex/presence/watcher.ts',
    uninstall: 'src/codex/uninstall.ts',
    shim: 'src/codex/shim/main.ts',
  },
  outdir: 'dist',
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  plugins: [oneVscodeImport, jsonAsText],
  metafile: true,
  logLevel: 'warning',
});

function noticeOf(folder) {
  const { name, version, license } = readJson(join(folder, 'package.json'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} has no licence file to carry.`);
  return `${name} ${version} (${license})\n\n${readFileSync(join(folder, file), 'utf8').trim()}`;
}

const bundled = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const notices = [
  ...[...new Set(bundled)].sort().map(noticeOf),
  readJson('src/providers/models/model-snapshot.json').notice,
];
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', `${notices.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`);
