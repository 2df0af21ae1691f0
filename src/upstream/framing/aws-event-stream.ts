import { asObject, asText, tryParseJson } from '../../core/json.ts';

/** A frame is its length, its headers' length and a checksum; then headers, a payload and another checksum. */
const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;
const MAX_FRAME_BYTES = 2 ** 24;
const STATUSES: Record<string, number> = { validation: 400, throttling: 429, serviceUnavailable: 503 };

/** Reads Bedrock's binary stream, in which each frame holds one event of the model's own protocol. */
export class AwsEventStream {
  private pieces: Buffer[] = [];
  private size = 0;
  private needed = PRELUDE_BYTES;

  constructor(private readonly onEvent: (name: 'error' | undefined, data: string) => void) {}

  push(bytes: Buffer): void {
    this.pieces.push(bytes);
    this.size += bytes.length;
    if (this.size < this.needed) return;
    let rest = Buffer.concat(this.pieces);
    for (;;) {
      this.needed = rest.length < PRELUDE_BYTES ? PRELUDE_BYTES : rest.readUInt32BE(0);
      const isBroken = this.needed < PRELUDE_BYTES || this.needed > MAX_FRAME_BYTES;
      if (isBroken) this.fail('The event stream is damaged.');
      if (isBroken || rest.length < this.needed) break;
      const payloadAt = PRELUDE_BYTES + rest.readUInt32BE(4);
      this.read(
        rest.subarray(PRELUDE_BYTES, payloadAt),
        rest.toString('utf8', payloadAt, this.needed - CHECKSUM_BYTES),
      );
      rest = rest.subarray(this.needed);
    }
    this.pieces = [rest];
    this.size = rest.length;
  }

  private read(headers: Buffer, payload: string): void {
    const { bytes, message } = asObject(tryParseJson(payload));
    if (typeof bytes === 'string') this.onEvent(undefined, Buffer.from(bytes, 'base64').toString());
    else
      this.fail(
        asText(message),
        Object.keys(STATUSES).find((type) => headers.includes(`${type}Exception`)),
      );
  }

  private fail(message: string, type = ''): void {
    this.onEvent('error', JSON.stringify({ error: { message, code: STATUSES[type] ?? 500 } }));
  }
}
