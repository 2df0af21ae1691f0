import { Readable } from 'node:stream';
import * as zlib from 'node:zlib';
import type { Send } from './index.ts';

/** Compresses each body, off this thread. Node 20 has no zstd, and sends it as it is. */
export const withZstd = (send: Send): Send =>
  !zlib.createZstdCompress
    ? send
    : async (request) => {
        const compressor = zlib.createZstdCompress({ chunkSize: 256 * 1024 });
        const body = await Readable.from(request.body).pipe(compressor).toArray();
        return send({ ...request, body, headers: { ...request.headers, 'content-encoding': 'zstd' } });
      };
