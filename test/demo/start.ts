// `npm start`: an editor in a throwaway profile, where Codex runs on a scripted provider that needs no key.
import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { messageOf } from '../../src/core/errors.ts';
import { DESKTOP_FLAGS, startCodeServer } from '../real-editor/support/drivers.ts';
import { findEditor } from '../real-editor/support/install.ts';
import { createProfile } from '../real-editor/support/profile.ts';
import { startDemo } from './demo.ts';

async function main() {
  const install = await findEditor();
  const profile = await createProfile(install, (await startDemo()).options);
  const flags = ['--disable-workspace-trust', profile.project];
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit());

  if (install.kind === 'desktop') {
    const args = [...profile.args, ...DESKTOP_FLAGS, ...flags];
    const editor = spawn(install.executable, args, { env: profile.env, stdio: 'ignore' });
    editor.on('exit', (code) => process.exit(code ?? 1));
    process.on('exit', () => editor.kill());
    console.log('\nThe demo is opening in VS Code. Close its window to end it.');
  } else {
    const { origin, password } = await startCodeServer(install, profile, flags);
    console.log(`\nOpen ${origin} in a browser. The password is ${password}\nPress Ctrl+C to end the demo.`);
  }
  console.log('It uses a throwaway profile, and leaves your own editor and Codex settings alone.');
  process.on('exit', () => rmSync(profile.root, { recursive: true, force: true, maxRetries: 10 }));
}

main().catch((error) => {
  console.error(messageOf(error));
  process.exit(1);
});
