import { Readable } from 'node:stream';
import * as zlib from 'node:zlib';
import type { Send } from './index.ts';

const UNSUPPORTED_MEDIA_TYPE = 415;

/** Compresses each body, off this thread, unless its server has refused that. Node 20 has no zstd. */
export function withZstd(send: Send): Send {
  const refusing = new Set<string>();
  return async (request) => {
    if (!zlib.createZstdCompress || refusing.has(request.url.origin)) return send(request);
    const compressor = zlib.createZstdCompress({ chunkSize: 256 * 1024 });
    const body = await Readable.from(request.body).pipe(compressor).toArray();
    const response = await send({ ...request, body, headers: { ...request.headers, 'content-encoding': 'zstd' } });
    if (response.status !== UNSUPPORTED_MEDIA_TYPE) return response;
    response.body.on('error', () => {}).destroy();
    refusing.add(request.url.origin);
    return send(request);
  };
}
