import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { listen, shutDown } from './loopback.ts';

/** A new certificate authority, and a key and certificate from it for `hostname`. */
export function issueCertificate(hostname) {
  const cwd = mkdtempSync(join(tmpdir(), 'switchboard-ca-'));
  const issue = (name, subject, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const args = ['req', '-x509', ...key, '-days', '2', '-subj', `/CN=${subject}`, '-out', `${name}.pem`, ...more];
    execFileSync('openssl', args, { cwd, stdio: 'pipe' });
  };
  issue('ca', 'Switchboard test CA');
  const extensions = [`subjectAltName=DNS:${hostname}`, 'basicConstraints=CA:FALSE'].flatMap((line) => [
    '-addext',
    line,
  ]);
  issue('leaf', hostname, '-CA', 'ca.pem', '-CAkey', 'ca.key', ...extensions);
  const [ca, key, cert] = ['ca.pem', 'leaf.key', 'leaf.pem'].map((file) => readFileSync(join(cwd, file), 'utf8'));
  rmSync(cwd, { recursive: true });
  return { ca, key, cert };
}

/** Serves an HTTP server over TLS as well, keeps idle connections as providers do, and counts handshakes. */
export async function startTlsFront(httpServer, { key, cert }) {
  const sockets = new Set();
  httpServer.keepAliveTimeout = 120_000;
  const server = createTlsServer({ key, cert, noDelay: true }, (socket) => {
    front.handshakes++;
    sockets.add(socket);
    httpServer.emit('connection', socket);
  });
  const front = {
    handshakes: 0,
    port: await listen(server),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  return front;
}

/** A proxy that tunnels each `host:port` in `routes` to that loopback port, and refuses everything else. */
export async function startProxy(routes) {
  const asked = [];
  const tunnels = new Set();
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(502).end();
  });
  server.on('connect', ({ url }, client) => {
    asked.push(url);
    client.on('error', () => {});
    if (!routes[url]) return client.end('HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n');
    const target = connect(routes[url], '127.0.0.1').on('error', () => client.destroy());
    tunnels.add(client).add(target);
    // A client that hangs up with bytes unread resets its connection, which `pipe` does not pass on.
    client.on('error', () => target.destroy());
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(target).pipe(client);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const close = () => {
    for (const socket of tunnels) socket.destroy();
    return shutDown(server);
  };
  return { url, asked, close };
}
