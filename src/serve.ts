import { readFileSync, statSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { parseArgs } from 'node:util';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { cached } from './core/cached.ts';
import { GatewayError, messageOf, settingsError } from './core/errors.ts';
import { isObject } from './core/json.ts';
import { isLoopback, type Provider } from './core/provider.ts';
import type { Logger } from './platform/log.ts';
import { Registry } from './providers/routing/registry.ts';
import { parseSettings } from './providers/settings/index.ts';
import { createGateway } from './server/server.ts';
import type { Transport } from './upstream/transport/index.ts';
import { createNodeTransport } from './upstream/transport/node.ts';

const USAGE = 'Usage: SWITCHBOARD_TOKEN=<secret> node serve.js --settings FILE --port N';

const log: Logger = console;

function readRegistry(path: string): Registry {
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
  return new Registry(settings);
}

/** The settings as the file has them now, so that an edit applies from the next request. */
function followSettings(path: string): () => Registry {
  let known: { version: string; registry: Registry } | undefined;
  return () => {
    try {
      const { mtimeMs, size, ino } = statSync(path);
      const version = `${mtimeMs} ${size} ${ino}`;
      if (known?.version !== version) known = { version, registry: readRegistry(path) };
      return known.registry;
    } catch (error) {
      throw settingsError(`Switchboard cannot use ${path}: ${messageOf(error)}.`);
    }
  };
}

const keyFor = cached(({ id, name }: Provider): string => {
  const variable = `SWITCHBOARD_KEY_${id.toUpperCase().replace(/\W/g, '_')}`;
  const key = (process.env[variable] ?? process.env[`SWITCHBOARD_KEY_${id.toUpperCase()}`])?.trim();
  if (!key) throw new GatewayError('auth', `${name} has no key. Set ${variable}.`);
  return key;
});

/** undici is large and slow to start, so it loads only for the first remote provider. */
function createTransport(): Transport {
  const local = createNodeTransport();
  let remote: Promise<Transport> | undefined;
  return {
    async send(request) {
      if (isLoopback(request.url)) return local.send(request);
      remote ??= import('./upstream/transport/undici.ts').then((module) => module.createUndiciTransport());
      return (await remote).send(request);
    },
    close: local.close,
  };
}

function exit(error: unknown): never {
  log.error(messageOf(error));
  process.exit(1);
}

try {
  const { settings, port = '' } = parseArgs({
    options: { settings: { type: 'string' }, port: { type: 'string' } },
  }).values;
  const token = process.env.SWITCHBOARD_TOKEN?.trim();
  if (!settings || !/^\d+$/.test(port) || !token) exit(USAGE);
  const router = followSettings(settings);
  let registry = router();
  const server = createGateway({
    token,
    log,
    router: () => (registry = router()),
    transport: createTransport(),
    credential: async (provider) => keyFor(provider),
    silenceLimitMs: () => registry.settings.silenceTimeoutSeconds * 1000,
    onActivity() {},
  });
  server.on('error', exit).listen(Number(port), '127.0.0.1', () => {
    log.info(`Switchboard listening on http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`);
  });
} catch (error) {
  exit(error);
}
