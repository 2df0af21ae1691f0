import { randomBytes, randomInt } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { asCount, asObject, asText, tryParseJson } from '../../core/json.ts';
import { type GatewayEndpoint, isRunning } from '../../platform/process.ts';

/** Below every system's ephemeral range. The manifest turns port forwarding off for the same range. */
export const PORTS = { first: 21400, last: 21899 };

export interface StoredEndpoint extends GatewayEndpoint {
  generation: number;
}

/**
 * The port and token that all windows share, in `<generation>/endpoint.json`. The highest generation counts.
 * A folder cannot be renamed onto a full one, so of several windows that write a generation at once, one wins.
 */
export class EndpointStore {
  constructor(private readonly folder: string) {}

  async current(): Promise<StoredEndpoint> {
    const generation = await this.newestGeneration();
    const stored = asObject(tryParseJson(await readOrEmpty(this.path(generation, 'endpoint.json'))));
    const endpoint = { generation, port: asCount(stored.port), token: asText(stored.token) };
    return endpoint.port && endpoint.port < 65536 && endpoint.token ? endpoint : this.replace(endpoint);
  }

  /** Moves on to a new port and token, or to those that another window chose first. */
  async replace(old: StoredEndpoint): Promise<StoredEndpoint> {
    let port: number;
    do port = randomInt(PORTS.first, PORTS.last + 1);
    while (port === old.port);
    const text = JSON.stringify({ version: 1, port, token: randomBytes(32).toString('hex') });

    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const draft = await mkdtemp(join(this.folder, 'draft-'));
    try {
      await writeFile(join(draft, 'endpoint.json'), text, { mode: 0o600 });
      await rename(draft, this.path(old.generation + 1));
    } catch (error) {
      await rm(draft, { recursive: true, force: true });
      if ((await this.newestGeneration()) <= old.generation) throw error;
    }
    await rm(this.path(old.generation), { recursive: true, force: true, maxRetries: 3 });
    return this.current();
  }

  /** Synchronous, so that a window cannot get busy between taking the port and saying so. */
  markOwner({ generation }: StoredEndpoint, isOwner: boolean): void {
    try {
      if (isOwner) writeFileSync(this.path(generation, 'owner.pid'), String(process.pid), { mode: 0o600 });
      else rmSync(this.path(generation, 'owner.pid'));
    } catch {
      // The mark only buys a busy owner more time; a full disk must not stop the gateway.
    }
  }

  async hasLivingOwner({ generation }: StoredEndpoint): Promise<boolean> {
    return isRunning(Number(await readOrEmpty(this.path(generation, 'owner.pid'))));
  }

  private async newestGeneration(): Promise<number> {
    const names = (await readdir(this.folder).catch(unlessMissing)) ?? [];
    return Math.max(0, ...names.map(Number).filter(Number.isInteger));
  }

  private path(generation: number, file = ''): string {
    return join(this.folder, String(generation), file);
  }
}

const readOrEmpty = async (path: string) => (await readFile(path, 'utf8').catch(unlessMissing)) ?? '';

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}
