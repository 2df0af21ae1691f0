import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/errors.ts';
import { TOKEN_HEADER } from '../../core/provider/index.ts';
import { readStored, readText, writeStored } from '../../platform/files.ts';
import type { GatewayEndpoint } from '../../platform/process.ts';
import { type CodexCli, findCodex, INSTALL_COMMAND, isAtLeast } from '../cli.ts';
import { dropNotice, ownConfig, settleConfig } from '../config/index.ts';
import { codexHome, configPath } from '../home.ts';
import { currentLeases, type Lease } from '../presence/leases.ts';
import { baseUrl, hasNotice, PROVIDER_ID } from '../provider-table.ts';
import { addBypass, noProxyWithLoopback, overridesBypass } from '../proxy-bypass.ts';
import { type Invocation, readInvocation } from './arguments.ts';
import { holdLock, type Ruling, rulingFor } from './folder-rules.ts';
import { type FolderRules, hasLocks, LAUNCH_FILE, type Launch } from './launch.ts';
import { makeLogPrivate } from './private-log.ts';
import { Profiles } from './profile.ts';
import { needsResumeProfile } from './resume.ts';
import { listThreads } from './threads.ts';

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

  const description = await describe(codex, join(folder, 'codex-help.json'));
  const invocation = readInvocation(args, description.help);
  const { runsModel, ownWay } = await classify(invocation, codex);
  if (!runsModel || (ownWay && !hasLocks(launch.rules))) return plain;

  // An older Codex moves the thread that it resumes to the provider of the moment, as a fork does.
  if (invocation.reopens && !isCurrent(description)) invocation.reopens.isFork = true;
  const { threads, offered } = await findThreads(codex, invocation, launch.rules);
  const ruling = rulingFor(launch.rules, invocation, { threads, offered });
  if (ownWay) {
    holdLock(ruling, `\`${ownWay}\` goes around Switchboard`, 'Run codex without it, or unlock the folder.');
    return plain;
  }
  const lease = await openWindow(launch);
  if (!lease) {
    await Profiles.parkIfUnused(launch.home, launch.editor);
    await settleConfig(launch.home).catch((error) => warn(messageOf(error)));
    const [cause, wayOut] = ['the editor is not running', `Open it, or run ${codex.file} for plain Codex.`];
    holdLock(ruling, cause, wayOut);
    // A script may be running on in a terminal whose window has only lost its connection.
    if (ruling.pinnedAt)
      throw new Error(`Codex was not started. ${ruling.pinnedAt} is pinned, and ${cause}. ${wayOut}`);
    warn('the editor is not running, so this is plain Codex.');
    return plain;
  }

  if (launch.rulesOnly && !needsGateway(invocation, ruling)) return { ...plain, flags: await ownFlags(codex) };

  const rootProvider = threads.length > 0 ? await readRootProvider() : undefined;
  const resumesOthers = await needsResumeProfile({ codex, invocation, threads, ruling, rootProvider }, warn);
  const profiles = await prepareProfiles(codex, description, launch, lease);
  const noDaemon = description.help.includes('--no-daemon') && !invocation.hasNoDaemon ? ['--no-daemon'] : [];
  return {
    file: codex.file,
    flags: ['--profile', resumesOthers ? profiles.resumeName : profiles.name, ...noDaemon],
    env: { NO_PROXY: noProxyWithLoopback(process.env) },
  };
}

/** `ownWay` is the command or flag that keeps Codex off our profile. */
async function classify({ command, asksForHelp, ownWay }: Invocation, codex: CodexCli) {
  if (asksForHelp) return { runsModel: false };
  const isCommand = command && (command.isListed || (await codex.hasCommand(command.name)));
  return isCommand ? { runsModel: command.runsModel, ownWay: `codex ${command.name}` } : { runsModel: true, ownWay };
}

/** A lock cannot be checked without them. Anything else can do without. */
async function findThreads(codex: CodexCli, { reopens }: Invocation, rules?: FolderRules) {
  const hasRules = hasLocks(rules) || rules?.pins.length;
  if (!reopens || (reopens.isFork && !hasRules)) return { threads: [], offered: [] };
  const queries = [reopens.threads, ...((hasRules && reopens.offered) || [])];
  const [threads = [], ...offered] = await listThreads(codex, queries).catch((cause) => {
    if (!hasLocks(rules)) return [];
    throw new Error(`Codex was not started. Local-only folders cannot be checked: ${messageOf(cause)}.`, { cause });
  });
  return { threads, offered: offered.flat() };
}

/** While Switchboard is off. A resumed thread may be one of ours, and Codex refuses flags that name another provider. */
function needsGateway({ reopens, namesSlug }: Invocation, { lockedAt, pinnedAt, mayCarryLock, offers }: Ruling) {
  return lockedAt || pinnedAt || offers.lockedAt || mayCarryLock || namesSlug || reopens?.isFork === false;
}

const isCurrent = ({ codexVersion }: Description): boolean => isAtLeast(codexVersion, CURRENT_VERSION);

async function prepareProfiles(codex: CodexCli, description: Description, launch: Launch, lease: Lease) {
  if (!description.help.includes('.config.toml')) {
    throw new Error(`${codex.file} is too old or does not start. Update it with: ${INSTALL_COMMAND}`);
  }
  // A terminal may have a CODEX_HOME of its own.
  const home = codexHome();
  if (home !== launch.home) await Profiles.noteOtherHome(launch.home, launch.editor, home);
  const config = await readText(configPath(home));
  if (lease.forwardsLogin && hasNotice(config)) await dropNotice(home);
  // A catalog file of the user's own would hide our models, and only another file outranks it.
  const needsFile = !isCurrent(description) || /^\s*model_catalog_json\s*=/m.test(config);
  const profiles = await Profiles.of(home, launch.editor);
  await profiles.write(lease, {
    sendsLogin: lease.forwardsLogin && (await codex.login()) === 'chatgpt',
    catalog: needsFile ? await fetchCatalog(lease.address) : undefined,
  });
  await addBypass(home, overridesBypass);
  if (!isCurrent(description)) await makeLogPrivate(home);
  return profiles;
}

async function fetchCatalog({ port, token }: GatewayEndpoint): Promise<string> {
  const response = await fetch(`${baseUrl(port)}/models`, { headers: { [TOKEN_HEADER]: token } });
  if (!response.ok) throw new Error(`the gateway refused its model list (HTTP ${response.status}).`);
  return response.text();
}

async function readRootProvider(): Promise<string | undefined> {
  const { own, isDisplaced } = await ownConfig(codexHome());
  return isDisplaced ? PROVIDER_ID : own.string('model_provider');
}

/** Gives Codex the user's own provider and model while config.toml selects the gateway. */
async function ownFlags(codex: CodexCli): Promise<string[]> {
  const { own, isDisplaced } = await ownConfig(codexHome());
  if (!isDisplaced) return [];
  const model = own.string('model') ?? (await codex.defaultModel());
  const settings = [`model_provider=${own.string('model_provider') ?? 'openai'}`, `model=${model}`];
  // Without the flags, the gateway stands in for the user's provider.
  return model && settings.every((text) => /^[\w=.:/@+-]+$/.test(text)) ? settings.flatMap((text) => ['-c', text]) : [];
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
