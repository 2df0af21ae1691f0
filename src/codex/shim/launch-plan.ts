import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/errors.ts';
import { readStored, readText, writeStored } from '../../platform/files.ts';
import { type CodexCli, findCodex, INSTALL_COMMAND, isAtLeast } from '../cli.ts';
import { displacedValues, settleConfig } from '../config/index.ts';
import { askGateway, governsAny } from '../folder-rules.ts';
import { codexHome, configPath } from '../home.ts';
import { currentLeases, type Lease } from '../presence/leases.ts';
import { PROVIDER_ID } from '../provider-table.ts';
import { addBypass, noProxyWithLoopback, overridesBypass } from '../proxy-bypass.ts';
import { type Resumable, readInvocation } from './arguments.ts';
import { makeLogPrivate } from './private-log.ts';
import { Profiles } from './profile.ts';
import { LAUNCH_FILE, type Launch } from './scripts.ts';

/** The oldest Codex seen to fetch our catalog and to bind a thread to its provider. */
const CURRENT_VERSION = '0.177';
const DESCRIPTION_LIFE_MS = 3_600_000;

/** How to start Codex: `flags`, which need no quoting, go before the user's arguments. */
export interface Plan {
  file: string;
  flags: string[];
  env: Record<string, string>;
}

interface Description {
  /** Changes when Codex is updated, unless a version manager's wrapper hides that. */
  stamp: string;
  codexVersion: string;
  help: string;
}

/** Decides what `codex ...args` does in a terminal, and readies the profile. Throws rather than use another provider. */
export async function planLaunch(folder: string, args: string[], warn: (message: string) => void): Promise<Plan> {
  const launch = await readStored<Launch>(join(folder, LAUNCH_FILE));
  const codex = await findCodex(launch?.codexExtensionPath);
  if (!codex) throw new Error(`Codex is not installed, or not on PATH. Install it with: ${INSTALL_COMMAND}`);
  const plain: Plan = { file: codex.file, flags: [], env: process.platform === 'win32' ? {} : { PATH: codex.path } };
  if (!launch?.active) return plain;

  const { codexVersion, help } = await describe(codex, join(folder, 'codex-help.json'));
  const { isOurs, unknownWord, resumable, hasNoDaemon, folders } = readInvocation(args, help);
  if (!isOurs || (unknownWord && (await codex.hasCommand(unknownWord)))) return plain;

  const lease = await openWindow(launch);
  if (!lease) {
    warn('the editor is not running, so this is plain Codex.');
    await settleConfig(launch.home).catch((error) => warn(messageOf(error)));
    return plain;
  }
  if (!help.includes('.config.toml')) {
    throw new Error(`${codex.file} is too old or does not start. Update it with: ${INSTALL_COMMAND}`);
  }

  // A terminal may have a CODEX_HOME of its own.
  const home = codexHome();
  const places = launch.rulesOnly && folders?.map((place) => resolve(place));
  if (places && !(await governsAny(lease.address, places))) return { ...plain, flags: await ownFlags(codex, home) };
  const isCurrent = isAtLeast(codexVersion, CURRENT_VERSION);
  const [login, resumesOthers] = await Promise.all([
    lease.forwardsLogin && codex.login(),
    isCurrent && resumable && mayResumeOthers(codex, resumable),
  ]);
  // A catalog file of the user's own would hide our models, and only another file outranks it.
  const needsFile = !isCurrent || /^\s*model_catalog_json\s*=/m.test(await readText(configPath(home)));
  const profiles = await Profiles.of(home, launch.editor);
  await profiles.write(lease, {
    sendsLogin: login === 'chatgpt',
    catalog: needsFile ? await askGateway(lease.address, '/models') : undefined,
  });
  await addBypass(home, overridesBypass);
  if (!isCurrent) await makeLogPrivate(home);

  const profile = resumesOthers ? profiles.resumeName : profiles.name;
  const noDaemon = help.includes('--no-daemon') && !hasNoDaemon ? ['--no-daemon'] : [];
  return {
    file: codex.file,
    flags: ['--profile', profile, ...noDaemon],
    env: { NO_PROXY: noProxyWithLoopback(process.env) },
  };
}

/** Gives Codex the user's own provider and model while config.toml selects the gateway. */
async function ownFlags(codex: CodexCli, home: string): Promise<string[]> {
  const own = await displacedValues(home);
  if (!own) return [];
  const model = own.model ?? (await codex.bundledEntries()).find(({ visibility }) => visibility === 'list')?.slug;
  const settings = [`model_provider=${own.provider ?? 'openai'}`, `model=${model}`];
  // Without the flags, the gateway says why it has no model.
  return model && settings.every((text) => /^[\w=.:/@+-]+$/.test(text)) ? settings.flatMap((text) => ['-c', text]) : [];
}

/**
 * Another provider's thread opens only under the resume profile. That is used no more than needed, since there `/new`
 * leaves the gateway, and someone with no login is shown the login screen.
 */
async function mayResumeOthers(codex: CodexCli, resumable: Resumable): Promise<boolean> {
  const providers = await codex.providersOf(resumable);
  if (providers.every((provider) => provider === PROVIDER_ID)) return false;
  return !providers.includes(PROVIDER_ID) || (await codex.login()) !== 'none';
}

/** Waits out a window that may only be reloading. */
async function openWindow({ home, editor }: Launch): Promise<Lease | undefined> {
  for (;;) {
    const leases = (await currentLeases(home)).filter((lease) => lease.editor === editor);
    if (!leases[0]?.leaving) return leases[0];
    await sleep(100);
  }
}

async function describe(codex: CodexCli, cachePath: string): Promise<Description> {
  const { ctimeMs, size } = await stat(codex.file);
  const stamp = [codex.file, ctimeMs, size, Math.floor(Date.now() / DESCRIPTION_LIFE_MS)].join();
  const cached = await readStored<Description>(cachePath);
  if (cached?.stamp === stamp) return cached;
  const [codexVersion = '', help] = await Promise.all([codex.version(), codex.help()]);
  const description = { stamp, codexVersion, help };
  if (codexVersion && help) await writeStored(cachePath, description);
  return description;
}
