import { join } from 'node:path';
import { readText } from '../../src/platform/files.ts';
import { findProgram, PWSH, PWSH_ENV } from '../support/codex/terminal.ts';
import { until } from '../support/loopback.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { EDITOR_TIMEOUT_MS, startEditor } from './support/editor.ts';
import { REPO } from './support/profile.ts';

const CODEX_FOLDER = join(REPO, 'node_modules/.bin');

/** Each start-up file puts the real Codex first on PATH, as a version manager's does. */
const SHELLS = {
  bash: [findProgram('bash'), '.bashrc', `PATH='${CODEX_FOLDER}':$PATH; PS1='ready>'`],
  zsh: [findProgram('zsh'), '.zshrc', `PATH='${CODEX_FOLDER}':$PATH; PS1='ready>'`],
  fish: [
    findProgram('fish'),
    '.config/fish/config.fish',
    `set -gx PATH '${CODEX_FOLDER}' $PATH; function fish_prompt; echo 'ready>'; end`,
  ],
  PowerShell: [
    PWSH,
    '.config/powershell/Microsoft.PowerShell_profile.ps1',
    `$env:PATH = '${CODEX_FOLDER}:' + $env:PATH; function prompt { 'ready>' }`,
  ],
};

describe("the shim, against a shell's start-up file", function () {
  this.timeout(EDITOR_TIMEOUT_MS);
  let mock;
  let editor;
  let window;

  before(async function () {
    if (process.platform === 'win32') this.skip();
    mock = await startMockProvider('chat', { auth: 'none' });
    editor = await startEditor({
      settings: { 'switchboard.providers': { acme: mock.entry }, 'switchboard.model': `acme/${mock.model}` },
      files: Object.fromEntries(Object.values(SHELLS).map(([, file, text]) => [`home/${file}`, `${text}\n`])),
      env: PWSH_ENV,
    });
    window = await editor.openWindow();
    await until(() => readText(join(editor.codexHome, 'switchboard.config.toml')));
  });

  after(async () => {
    await editor?.stop();
    await mock?.close();
  });

  async function open(shell) {
    await window.inHost(async (vscode, shellPath) => {
      const terminal = vscode.window.createTerminal({ shellPath, location: vscode.TerminalLocation.Editor });
      terminal.show();
      await terminal.processId;
    }, shell);
    await window.terminal(/^(?![\s\S]*hello)[\s\S]*ready>$/);
  }

  for (const [name, [shell]] of Object.entries(SHELLS)) {
    it(`wins in ${name}`, async function () {
      if (!shell) this.skip();
      mock.script = `Reached from ${name}`;
      // VS Code 1.114 leaves shell integration out of the first zsh that it starts with an empty temporary folder.
      if (name === 'zsh') await open(shell);
      await open(shell);
      await window.typeLine('codex exec --skip-git-repo-check hello');
      await window.terminal(mock.script);
    });
  }

  it('says how to get Codex when a terminal is asked for and there is none', async () => {
    await window.inHost(() => void Object.assign(process.env, { PATH: '' }));
    await window.execute('switchboard.openTerminal');
    await window.notification('npm install -g @openai/codex', 'Copy command');
  });
});
