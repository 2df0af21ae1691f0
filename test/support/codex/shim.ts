import { delimiter, join, resolve } from 'node:path';
import { configPath } from '../../../src/codex/home.ts';
import { writeLaunch } from '../../../src/codex/shim/launch.ts';
import { editFile } from '../../../src/platform/files.ts';
import { openTerminalWindow, terminalsOn } from './codex-link.ts';
import { createCodex } from './index.ts';
import { runProgram, startTerminal } from './terminal.ts';

export const CODEX_FOLDER = resolve(import.meta.dirname, '../../../node_modules/.bin');
export const EXEC = ['exec', '--skip-git-repo-check'];

/** Real Codex behind the shim. `own` is the provider that the user's config.toml names, and `mock` the gateway's. */
export async function setUpShim(rig, { login = false, desired = {}, codexFolder = CODEX_FOLDER, hasOwn = true } = {}) {
  const mock = await rig.mock('chat');
  const gateway = await rig.gateway({ providers: { acme: mock } });
  const own = await rig.mock('responses', {
    auth: 'none',
    models: ['own-model'],
    strict: false,
    script: 'Plain answer',
  });
  const config = hasOwn
    ? {
        model: 'own-model',
        model_provider: 'own',
        'model_providers.own.name': 'Own',
        'model_providers.own.base_url': own.baseUrl,
      }
    : { model: 'own-model', openai_base_url: own.baseUrl };
  const codex = await rig.own(createCodex(undefined, { login, config }));
  const { root, codexHome: home, cwd } = codex;
  await editFile(configPath(home), (text) => `${text}[projects.'${cwd}']\ntrust_level = "trusted"\n`);
  const window = await rig.own(openTerminalWindow(root, home, terminalsOn(gateway, desired)));
  const PATH = [window.shimFolder, codexFolder, process.env.PATH].join(delimiter);
  const env = { ...codex.env, PATH, LANG: 'C.UTF-8', NO_PROXY: undefined };
  const run = (args, more = {}, file = window.shim) => runProgram(file, args, { cwd, env: { ...env, ...more } });
  const terminal = () => rig.own(startTerminal(join(root, 'tmux'), { cwd, env }));
  /** Changes settings, and tells the shim as a window would. */
  function configure(changes) {
    gateway.configure(changes);
    const { model, pinnedFolders, localOnlyFolders: locks, locksEverything } = gateway.registry.settings;
    const rules = { pins: Object.keys(pinnedFolders), locks, locksEverything };
    return writeLaunch(window.shimFolder, { home, editor: 'first', active: true, rulesOnly: !model, rules });
  }
  const profile = join(home, 'switchboard.config.toml');
  return { mock, gateway, own, codex, root, home, window, env, run, terminal, configure, profile };
}

export const threadOf = ({ stdout }) => /"thread_id":"(.*?)"/.exec(stdout)[1];

export const idle = (terminal) => terminal.screen(/^(?![\s\S]*esc to interrupt)/);

export async function quit(terminal) {
  await idle(terminal);
  await terminal.enter('/quit');
  await terminal.screen(/ready> *\n*$/);
  await terminal.enter('clear');
}
