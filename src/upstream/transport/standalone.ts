import { Agent, type AgentOptions } from 'node:https';
import { isLoopback } from '../../core/provider/index.ts';
import type { Transport } from './index.ts';
import { createNodeTransport } from './node.ts';
import { WebSockets } from './websocket.ts';

/** Without an editor, proxies are named in the environment. */
export function createStandaloneTransport(): Transport {
  const local = createNodeTransport();
  const sockets = new WebSockets();
  let remote: Promise<Transport> | undefined;
  return {
    send(request) {
      if (isLoopback(request.url)) return local.send(request);
      // undici is large and slow to start, so it loads only for the first remote provider.
      remote ??= import('./undici.ts').then((module) => module.createUndiciTransport());
      return remote.then((transport) => transport.send(request));
    },
    async openSocket(request) {
      const hasProxy = Object.keys(process.env).some((name) => /^https?_proxy$/i.test(name) && process.env[name]);
      if (!hasProxy || isLoopback(request.url)) return sockets.open(request);
      // A Node older than 22.21 would ignore `proxyEnv`, and go around the proxy.
      if (request.url.protocol !== 'https:' || !process.allowedNodeEnvironmentFlags.has('--use-env-proxy'))
        throw new Error('this Node cannot open one through the proxy');
      const { https_proxy, HTTPS_PROXY, http_proxy, HTTP_PROXY, no_proxy, NO_PROXY } = process.env;
      const proxyEnv = {
        HTTPS_PROXY: https_proxy || HTTPS_PROXY || http_proxy || HTTP_PROXY,
        NO_PROXY: no_proxy ?? NO_PROXY,
      };
      return sockets.open(request, new Agent({ proxyEnv } as AgentOptions));
    },
    close() {
      local.close();
      sockets.retire();
    },
  };
}
