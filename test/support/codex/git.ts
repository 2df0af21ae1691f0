import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';

export const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
    cwd,
    env: { ...process.env, GIT_CONFIG_GLOBAL: devNull },
    stdio: 'pipe',
  });

/** A repository with one commit, which holds the folders `secret` and `open`. */
export function createRepository(root) {
  for (const name of ['secret', 'open']) {
    mkdirSync(join(root, name), { recursive: true });
    writeFileSync(join(root, name, 'a.txt'), name);
  }
  git(root, 'init');
  git(root, 'add', '.');
  git(root, 'commit', '-m', 'Start');
  return root;
}
