import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** Listens on 127.0.0.1, on a free port unless one is given, and returns the port. */
export async function listen(server, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server.address().port;
}

export async function shutDown(server) {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  await closed;
}

/** Resolves to the first truthy result of `probe`. */
export async function until(probe, what = String(probe), limitMs = 20_000) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(5)) {
    const result = await probe();
    if (result) return result;
  }
  throw new Error(`Timed out waiting for ${what}`);
}
