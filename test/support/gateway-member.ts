// One window's part in the shared gateway. Run as a program, it joins, prints a line, and stays until it is killed.

import { Registry } from '../../src/providers/routing/registry.ts';
import { parseSettings } from '../../src/providers/settings/index.ts';
import { joinGateway } from '../../src/server/windows/index.ts';
import { createNodeTransport } from '../../src/upstream/transport/node.ts';

export async function joinAsWindow(stateDir, settings, more = {}) {
  const registry = new Registry(parseSettings((name) => settings[name]));
  const seen = { endpoints: [], activities: [], served: [], log: [] };
  const record = (line) => seen.log.push(line);
  const gateway = await joinGateway({
    stateDir,
    ...more,
    onEndpoint: (endpoint) => seen.endpoints.push(endpoint),
    onActivity: (activity) => seen.activities.push({ ...activity }),
    options: {
      transport: createNodeTransport(),
      router: () => registry,
      credential: async () => undefined,
      silenceLimitMs: () => 60_000,
      log: { info: record, warn: record, error: record },
      onActivity: (activity) => seen.served.push({ ...activity }),
    },
  });
  return Object.assign(gateway, seen);
}

if (process.argv[1] === import.meta.filename) {
  process.stdin.resume().on('end', () => process.exit());
  void joinAsWindow(process.argv[2], JSON.parse(process.argv[3])).then(({ endpoint, isOwner }) => {
    console.log(JSON.stringify({ endpoint, isOwner }));
  });
}
