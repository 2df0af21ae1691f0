import { crc32 } from 'node:zlib';

const STRING_TYPE = 7;
const word = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
const withChecksum = (bytes) => Buffer.concat([bytes, word(crc32(bytes))]);

/** One message in AWS's event stream encoding. */
export function frame(headers, payload) {
  const head = Buffer.concat(
    Object.entries(headers).flatMap(([name, value]) =>
      [[name.length], name, [STRING_TYPE, 0, value.length], value].map((part) => Buffer.from(part)),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = withChecksum(Buffer.concat([word(16 + head.length + body.length), word(head.length)]));
  return withChecksum(Buffer.concat([prelude, head, body]));
}

export const chunkFrame = (event) =>
  frame(
    { ':event-type': 'chunk', ':content-type': 'application/json', ':message-type': 'event' },
    { bytes: Buffer.from(event).toString('base64'), p: 'abcdefgh' },
  );
