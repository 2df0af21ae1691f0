import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { build, transform } from 'esbuild';

const SNAPSHOT = 'src/providers/models/model-snapshot.json';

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

// esbuild makes a part for each set of lazy imports that shares code, and the editor is slow to load many small files.
// When each lazy module also imports what is known to be loaded before it, that code stays together.
const fewPartsAtStart = {
  name: 'few-parts-at-start',
  setup(build) {
    build.onResolve({ filter: /\.ts$/ }, ({ kind, path, importer, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      const earlier = ['extension', ...(basename(importer) === 'extension.ts' ? [] : ['editor/start'])];
      return { path: relative('.', join(resolveDir, path)), namespace: 'lazy', pluginData: earlier };
    });
    build.onLoad({ filter: /./, namespace: 'lazy' }, ({ path, pluginData: earlier }) => ({
      contents: `${earlier.map((name) => `import './src/${name}.ts';`).join('')} export * from ${JSON.stringify(`./${path}`)};`,
      resolveDir: '.',
    }));
  },
};

// The model snapshot is large, and Node steps over a string much faster than over an object literal.
const jsonAsText = {
  name: 'json-as-text',
  setup(build) {
    build.onLoad({ filter: /model-snapshot\.json$/ }, ({ path }) => ({
      contents: `module.exports = JSON.parse(${JSON.stringify(JSON.stringify(readJson(path)))});`,
    }));
  },
};

const common = {
  outdir: 'dist',
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  metafile: true,
  logLevel: 'warning',
};

const programs = await build({
  ...common,
  entryPoints: {
    serve: 'src/serve.ts',
    'shrink-worker': 'src/upstream/images/shrink-worker.ts',
    'edit-worker': 'src/pipeline/edits/edit-worker.ts',
    watcher: 'src/codex/presence/watcher.ts',
    uninstall: 'src/codex/uninstall.ts',
    shim: 'src/codex/shim/main.ts',
  },
  plugins: [jsonAsText],
});

// The extension is split, so that activation compiles only what it runs. esbuild splits only ES modules, whereas
// VS Code gives its proxy support to CommonJS, so each part is converted.
const extension = await build({
  ...common,
  entryPoints: ['src/extension.ts'],
  format: 'esm',
  splitting: true,
  chunkNames: 'part-[hash]',
  external: ['./model-snapshot.json'],
  plugins: [oneVscodeImport, fewPartsAtStart],
  write: false,
});
for (const name of readdirSync('dist')) if (name.startsWith('part-')) rmSync(join('dist', name));
for (const { path, text } of extension.outputFiles) {
  const { code } = await transform(text, {
    format: 'cjs',
    platform: 'node',
    minify: true,
    supported: { 'dynamic-import': false },
  });
  writeFileSync(path, code);
}
writeFileSync('dist/model-snapshot.json', JSON.stringify(readJson(SNAPSHOT)));

function noticeOf(folder) {
  const { name, version, license } = readJson(join(folder, 'package.json'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} has no licence file to carry.`);
  return `${name} ${version} (${license})\n\n${readFileSync(join(folder, file), 'utf8').trim()}`;
}

const bundled = Object.keys({ ...programs.metafile.inputs, ...extension.metafile.inputs }).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const notices = [...[...new Set(bundled)].sort().map(noticeOf), readJson(SNAPSHOT).notice];
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', `${notices.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`);
