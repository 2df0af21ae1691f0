import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { issueCertificate, startProxy, startTlsFront } from '../../support/private-network.ts';

/**
 * Makes an HTTP server a remote provider as a company network has them: `https://llm.test`, a name that only the
 * proxy knows, with a certificate from a private authority. An editor with `env` finds that in its system store.
 */
export async function publishBehindProxy(httpServer) {
  const certificate = issueCertificate('llm.test');
  const front = await startTlsFront(httpServer, certificate);
  const proxy = await startProxy({ 'llm.test:443': front.port });
  const folder = await mkdtemp(join(tmpdir(), 'switchboard-store-'));
  await writeFile(join(folder, 'ca.pem'), certificate.ca);
  return {
    baseUrl: 'https://llm.test/v1',
    env: { SSL_CERT_FILE: join(folder, 'ca.pem') },
    // Only Node's reader of the system store can be pointed at another file.
    settings: { 'http.proxy': proxy.url, 'http.systemCertificatesNode': true },
    certificate,
    front,
    proxy,
    async close() {
      front.close();
      await Promise.all([proxy.close(), rm(folder, { recursive: true })]);
    },
  };
}
