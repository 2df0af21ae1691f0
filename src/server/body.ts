import type { IncomingMessage } from 'node:http';
import type { Readable, Transform } from 'node:stream';
import * as zlib from 'node:zlib';
import { type GatewayError, requestError } from '../core/errors.ts';
import { LIMITS, MB, megabytes } from '../core/limits.ts';
import { extend, firstBytes, joined, type Rope, RopeMatcher } from '../memo/rope.ts';
import { soon } from '../platform/soon.ts';
import { type Checkpoint, type ReadBody, readBody } from '../responses/read/body.ts';
import type { Claim } from './in-flight.ts';

/** A thread's last request, up to the end of its last item, and what was read from those bytes. */
export interface ReadMemo {
  bytes: Rope;
  checkpoint: Checkpoint;
}

/** A body up to this size never waits. The limit on requests in flight bounds these. */
const FREE_BYTES = MB;
const CHUNKS = { chunkSize: 64 * 1024 };
const DECODERS = new Map<string, ((options: typeof CHUNKS) => Transform) | undefined>([
  ['zstd', zlib.createZstdDecompress],
  ['gzip', zlib.createGunzip],
]);

const tooLarge = () =>
  requestError(
    413,
    `The request is over Switchboard's limit of ${megabytes(LIMITS.requestBytes)}. Start a new thread.`,
  );

/** Hands over the decoded body chunk by chunk, and stops at the limit. Yields its size. */
export function receive(
  request: IncomingMessage,
  claim: Claim | undefined,
  onChunk: (chunk: Buffer) => void,
): Promise<number> {
  const length = Number(request.headers['content-length']);
  if (length > LIMITS.requestBytes) throw tooLarge();
  const encoding = request.headers['content-encoding']?.toLowerCase() ?? 'identity';
  const decoder = DECODERS.get(encoding)?.(CHUNKS);
  if (!decoder && encoding !== 'identity') {
    throw requestError(
      415,
      `Switchboard cannot decode a body in "${encoding.slice(0, 40)}" on Node ${process.version}.`,
    );
  }
  // A small body arrives with its headers.
  if (!decoder && !request.destroyed && length > 0 && length <= FREE_BYTES && request.readableLength === length) {
    onChunk(request.read(length));
    soon(() => request.resume());
    return Promise.resolve(length);
  }
  const source: Readable = decoder ? request.pipe(decoder) : request;
  return new Promise((resolve, reject) => {
    let size = 0;
    const onData = (chunk: Buffer) => {
      // All at once, since requests that each held a part could wait for one another for ever.
      if (claim && size <= FREE_BYTES && size + chunk.length > FREE_BYTES) {
        source.pause();
        void claim.take((!decoder && length) || LIMITS.requestBytes).then(() => source.resume());
      }
      size += chunk.length;
      if (size > LIMITS.requestBytes) stop(tooLarge());
      else onChunk(chunk);
      // The stream's own ending takes several more ticks.
      if (size === length && !decoder) finish();
    };
    const finish = () => {
      claim?.keep(size);
      resolve(size);
    };
    const stop = (error: GatewayError) => {
      source.off('data', onData);
      request.unpipe().resume();
      decoder?.destroy();
      reject(error);
    };
    const cutOff = () => stop(requestError(400, 'The request was cut off.'));
    if (request.destroyed) cutOff();
    source.on('data', onData).on('end', finish);
    request.on('error', cutOff);
    decoder?.on('error', () => stop(requestError(400, `The request's body is not valid ${encoding}.`)));
  });
}

/**
 * Frees a chunk that has its memory to itself. Left to the collector, ten megabytes of them bring on a full collection
 * in every request, which triples its added time. Node 20 cannot do this.
 */
function release({ buffer, length }: Buffer): void {
  if (buffer instanceof ArrayBuffer && buffer.byteLength === length) buffer.transfer?.(0);
}

/** Codex resends its whole history on every call. What repeats `memo` is compared and let go, never parsed or copied. */
export async function receiveRequest(
  request: IncomingMessage,
  memo?: ReadMemo,
  claim?: Claim,
): Promise<{ body: ReadBody; bytes: number; memo?: ReadMemo; memoised: boolean }> {
  const matcher = new RopeMatcher(memo?.bytes ?? []);
  const fresh: Buffer[] = [];
  const size = await receive(request, claim, (chunk) => {
    const rest = fresh.length === 0 ? matcher.consume(chunk) : chunk;
    if (rest.length > 0) fresh.push(rest);
    else if (!request.headers['content-encoding']) release(chunk);
  });
  const known = matcher.complete ? memo : undefined;
  const pieces = known ? fresh : [...firstBytes(memo?.bytes ?? [], matcher.matched), ...fresh];
  const bytes = await joined(pieces);
  fresh.length = pieces.length = 0;
  const body = await readBody(bytes, known?.checkpoint);
  const { resume } = body;
  const next = resume && {
    bytes: extend(known?.bytes ?? [], [bytes.subarray(0, resume.offset)]),
    checkpoint: resume.checkpoint,
  };
  return { body, bytes: size, memo: next, memoised: known !== undefined };
}
