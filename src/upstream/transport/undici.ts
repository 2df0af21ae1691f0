import { Readable } from 'node:stream';
import { EnvHttpProxyAgent } from 'undici';
import { lengthOf } from '../../memo/rope.ts';
import { IDLE_LIMIT_MS, type Transport } from './index.ts';

/** For remote providers without an editor: follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, which Node does not. */
export function createUndiciTransport(): Transport {
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: IDLE_LIMIT_MS });
  return {
    async send({ url, method, headers, body, signal }) {
      const upload = method === 'POST' && {
        headers: { ...headers, 'content-length': String(lengthOf(body)) },
        body: Readable.from(body),
      };
      const response = await dispatcher.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method,
        headers,
        signal,
        ...upload,
      });
      return { status: response.statusCode, headers: response.headers, body: response.body };
    },
    close: () => void dispatcher.destroy(),
  };
}
