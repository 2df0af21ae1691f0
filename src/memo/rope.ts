import { Pace } from '../platform/pace.ts';

/** Bytes in a few pieces, which grow and shorten without being copied. Never changed in place. */
export type Rope = readonly Buffer[];

const SMALL_PIECE = 64 * 1024;
const COPY_BYTES = 1024 * 1024;

export const lengthOf = (rope: Rope): number => rope.reduce((sum, piece) => sum + piece.length, 0);

export function firstBytes(rope: Rope, length: number): Rope {
  const pieces: Buffer[] = [];
  let missing = length;
  for (const piece of rope) {
    if (missing <= 0) break;
    pieces.push(piece.length > missing ? piece.subarray(0, missing) : piece);
    missing -= piece.length;
  }
  return pieces;
}

/** One buffer, copied in slices of time: ten megabytes of new memory take ten milliseconds to touch. */
export async function joined(rope: Rope): Promise<Buffer> {
  if (rope.length === 1) return rope[0] as Buffer;
  const bytes = Buffer.allocUnsafe(lengthOf(rope));
  const pace = new Pace();
  let length = 0;
  for (const piece of rope) {
    for (let at = 0; at < piece.length; at += COPY_BYTES) {
      length += piece.copy(bytes, length, at, at + COPY_BYTES);
      if (pace.due) await pace.rest();
    }
  }
  return bytes;
}

/** Joins runs of small pieces, so that a thread of a thousand turns is not a thousand writes. */
export function extend(rope: Rope, additions: Rope): Rope {
  const pieces = rope.slice(0, -1);
  let run: Buffer[] = [];
  let runLength = 0;
  const endRun = () => {
    if (run.length > 0) pieces.push(run.length === 1 ? (run[0] as Buffer) : Buffer.concat(run, runLength));
    run = [];
    runLength = 0;
  };
  for (const piece of [...rope.slice(-1), ...additions]) {
    if (piece.length === 0) continue;
    if (piece.length >= SMALL_PIECE || runLength >= SMALL_PIECE) endRun();
    run.push(piece);
    runLength += piece.length;
  }
  endRun();
  return pieces;
}

/** Compares bytes with a rope as they arrive. */
export class RopeMatcher {
  matched = 0;
  private piece = 0;
  private offset = 0;

  constructor(private readonly rope: Rope) {}

  get complete(): boolean {
    return this.piece === this.rope.length;
  }

  /** Steps over as much of `chunk` as is known to continue the rope, and returns the rest. */
  consume(chunk: Buffer): Buffer {
    let at = 0;
    for (let piece = this.rope[this.piece]; piece && at < chunk.length; piece = this.rope[this.piece]) {
      const length = Math.min(piece.length - this.offset, chunk.length - at);
      if (piece.compare(chunk, at, at + length, this.offset, this.offset + length) !== 0) break;
      at += length;
      this.offset += length;
      if (this.offset === piece.length) [this.piece, this.offset] = [this.piece + 1, 0];
    }
    this.matched += at;
    return chunk.subarray(at);
  }
}
