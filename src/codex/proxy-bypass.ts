import { lstat, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { editFile } from '../platform/files.ts';

// Codex sends even loopback requests, with our token and the user's code, to HTTP_PROXY unless NO_PROXY says otherwise.

const LOOPBACK = '127.0.0.1';
// biome-ignore lint/suspicious/noTemplateCurlyInString: Codex expands these when it reads the file.
const LINE = 'NO_PROXY="${NO_PROXY},${no_proxy},127.0.0.1" # added by Switchboard';
const OUR_LINE = /^NO_PROXY=.* # added by Switchboard\r?\n|(\r?\n)?^NO_PROXY=.* # added by Switchboard$/gm;

const envPath = (home: string): string => join(home, '.env');

/** The value of NO_PROXY that keeps this environment's exemptions and adds the gateway. */
export function noProxyWithLoopback({ NO_PROXY, no_proxy }: NodeJS.ProcessEnv): string {
  const hosts = (NO_PROXY || no_proxy || '').split(',').filter((host) => host.trim());
  // Codex does not take `*` to cover an IP address.
  return (hosts.some((host) => host.trim() === LOOPBACK) ? hosts : [...hosts, LOOPBACK]).join(',');
}

/** Whether Codex's `.env` file, which outranks the environment, would undo an exemption made there. */
export function overridesBypass(envFile: string): boolean {
  return (
    envFile
      .match(/^\s*(export\s+)?NO_PROXY\s*=.*/gm)
      ?.at(-1)
      ?.includes(LOOPBACK) === false
  );
}

/** Exempts the gateway for every Codex that uses this home. */
export function addBypass(home: string, isNeeded: (envFile: string) => boolean = () => true): Promise<void> {
  return editFile(envPath(home), (text) => {
    if (!isNeeded(text)) return text;
    const own = text.replace(OUR_LINE, '');
    const eol = /\r?\n/.exec(own)?.[0] ?? '\n';
    return !own || own.endsWith('\n') ? own + LINE + eol : own + eol + LINE;
  });
}

export async function removeBypass(home: string): Promise<void> {
  let wasOnlyOurs = false;
  await editFile(envPath(home), (text) => {
    const own = text.replace(OUR_LINE, '');
    wasOnlyOurs = text !== '' && own === '';
    return own;
  });
  if (wasOnlyOurs && (await lstat(envPath(home))).isFile()) await rm(envPath(home));
}
