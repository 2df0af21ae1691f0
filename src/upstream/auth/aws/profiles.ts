import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** The profiles in the AWS CLI's own files, for the user to choose from. Nothing else is taken from them. */
export async function awsProfiles(): Promise<{ name: string; region?: string }[]> {
  const read = (path: string | undefined, usual: string) =>
    readFile(path || join(homedir(), '.aws', usual), 'utf8').catch(() => '');
  const { AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE } = process.env;
  const regions = new Map<string, string | undefined>();
  for (const [text, heading] of [
    [await read(AWS_CONFIG_FILE, 'config'), /^(?:profile\s+|(?=default\s*]))"?([^\]"]+?)"?\s*]/],
    [await read(AWS_SHARED_CREDENTIALS_FILE, 'credentials'), /^([^\]]+?)\s*]/],
  ] as const) {
    for (const section of text.split(/^[ \t\ufeff]*\[[ \t]*/m).slice(1)) {
      const name = heading.exec(section)?.[1];
      if (name) regions.set(name, regions.get(name) ?? /^[ \t]*region[ \t]*=[ \t]*([\w-]+)/im.exec(section)?.[1]);
    }
  }
  return [...regions].map(([name, region]) => ({ name, region }));
}
