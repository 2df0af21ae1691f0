import { readFileSync, statSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { digest } from './core/digest.ts';
import { GatewayError, messageOf } from './core/errors.ts';
import { isObject } from './core/json.ts';
import { type Configuration, Host } from './host/index.ts';
import type { ModelLists } from './host/model-lists.ts';
import { stampOf } from './platform/files.ts';
import type { Logger } from './platform/log.ts';
import { Registry } from './providers/routing/registry.ts';
import { parseSettings, type Settings } from './providers/settings/index.ts';
import { createGateway } from './server/server.ts';
import { environmentSecrets } from './upstream/auth/environment.ts';
import { createStandaloneTransport } from './upstream/transport/standalone.ts';

const USAGE = 'Usage: SWITCHBOARD_TOKEN=<secret> node serve.js --settings FILE --port N [--state FOLDER]';

/** How long the first requests wait for model lists, which bring the models' real limits. */
const LISTING_WAIT_MS = 1500;

const log: Logger = console;

function readSettings(path: string): Settings {
  const text = new TextDecoder().decode(readFileSync(path));
  const errors: ParseError[] = [];
  const values: unknown = parse(text, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    throw new Error(`line ${line} is not valid JSON (${printParseErrorCode(errors[0].error)})`);
  }
  if (!isObject(values)) throw new Error('it does not hold a JSON object');
  const settings = parseSettings((name) => values[`switchboard.${name}`]);
  for (const problem of settings.problems) log.warn(problem);
  return settings;
}

/** The settings as the file has them now, so that an edit applies from the next request. */
class SettingsFile implements Configuration {
  registry = new Registry(parseSettings(() => undefined));
  private version?: string;
  private listing = Promise.resolve();

  constructor(
    private readonly path: string,
    private readonly lists: ModelLists,
  ) {
    lists.onDidChange(() => this.rebuild(this.registry.settings));
  }

  ready(): Promise<void> {
    this.reread();
    return this.listing;
  }

  reread(): void {
    try {
      const version = stampOf(statSync(this.path));
      if (this.version === version) return;
      this.rebuild(readSettings(this.path));
      this.version = version;
    } catch (cause) {
      throw new GatewayError('settings', `Switchboard cannot use ${this.path}: ${messageOf(cause)}.`, { cause });
    }
    const listing = this.lists.refreshStale(this.registry.settings.providers);
    this.listing = Promise.race([listing, sleep(LISTING_WAIT_MS, undefined, { ref: false })]);
  }

  private rebuild(settings: Settings): void {
    this.registry = new Registry(settings, { discovered: this.lists.modelsOf(settings.providers) });
  }
}

/** Each settings file has a folder of its own, so that two gateways do not share one budget. */
const defaultStateDir = (settings: string): string =>
  join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'switchboard', digest(resolve(settings), 12));

function exit(error: unknown): never {
  log.error(messageOf(error));
  process.exit(1);
}

async function main(): Promise<void> {
  const text = { type: 'string' } as const;
  const { settings, port = '', state } = parseArgs({ options: { settings: text, port: text, state: text } }).values;
  const token = process.env.SWITCHBOARD_TOKEN?.trim();
  if (!settings || !/^\d+$/.test(port) || !token) exit(USAGE);
  const host = new Host(state ?? defaultStateDir(settings), {
    log,
    transport: createStandaloneTransport(),
    ...environmentSecrets,
    silenceLimitMs: () => file.registry.settings.silenceTimeoutSeconds * 1000,
    onActivity() {},
  });
  const file: SettingsFile = new SettingsFile(settings, host.lists);
  const server = createGateway({ ...(await host.gatewayOptions(file)), token });
  file.reread();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => host.close().then(() => process.exit()));
  server.on('error', exit).listen(Number(port), '127.0.0.1', () => {
    log.info(`Switchboard listening on http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`);
  });
}

main().catch(exit);
