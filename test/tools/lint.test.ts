import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cp, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const REPO = join(import.meta.dirname, '../..');
const FAULTS = {
  'src/adapters/google/sibling.ts': "export { anthropic } from '../anthropic/index.ts';",
  'src/adapters/google/roundabout.ts': "export { anthropic } from '../../adapters/anthropic/index.ts';",
  'src/adapters/shared.ts': "export { anthropic } from './anthropic/index.ts';",
  'src/pipeline/helper/upward.ts': "export { Bridge } from '../../responses/write/bridge.ts';",
  'src/core/lazy.ts': "export const load = () => import('../platform/files.ts');",
  'src/core/required.ts': "export const files = require('../platform/files.ts');",
  'src/core/typed.ts': "export type Pace = import('../platform/pace.ts').Pace;",
  'src/beside-serve.ts': "export { window } from 'vscode';",
  'src/host/editor.ts': "export { window } from 'vscode';",
  'src/editor/deep.ts': "export { Upstream } from '../upstream/request.ts';",
  'src/core/nested.ts': `export function nested(on: boolean) { ${'if (on) { on = !on; '.repeat(6)}${'}'.repeat(6)} }`,
};

describe('the linter', () => {
  it('refuses each import across the layers, and a function that is too complex', async () => {
    const cwd = await mkdtemp(join(tmpdir(), 'switchboard-lint-'));
    const allowed = { 'src/adapters/google/fine.ts': "export { bearer } from '../base.ts';" };
    for (const file of ['biome.json', '.gitignore', 'test/tools/no-import-types.grit'])
      await cp(join(REPO, file), join(cwd, file));
    for (const [file, text] of Object.entries({ ...FAULTS, ...allowed })) {
      await mkdir(dirname(join(cwd, file)), { recursive: true });
      await writeFile(join(cwd, file), text);
    }
    const biome = join(REPO, 'node_modules/@biomejs/biome/bin/biome');
    const { stdout } = spawnSync(process.execPath, [biome, 'lint', '--reporter=github', 'src'], {
      cwd,
      encoding: 'utf8',
    });
    await rm(cwd, { recursive: true });
    const errors = stdout.split('\n').filter((line) => line.startsWith('::error'));
    const refused = Object.keys({ ...FAULTS, ...allowed }).filter((file) => errors.some((line) => line.includes(file)));
    assert.deepEqual(refused, Object.keys(FAULTS));
  });
});
