// The parts of the GGUF format that the puppet needs: version 3, and tensors of 32-bit floats.
const ALIGNMENT = 32;
const TYPES = { uint32: 4, int32: 5, float32: 6, boolean: 7, string: 8, array: 9 };

const u32 = (number) => Buffer.from(Uint32Array.of(number).buffer);
const u64 = (number) => Buffer.from(BigUint64Array.of(BigInt(number)).buffer);
const text = (string) => Buffer.concat([u64(Buffer.byteLength(string)), Buffer.from(string)]);

function typed(value) {
  if (typeof value === 'string') return [u32(TYPES.string), text(value)];
  if (typeof value === 'boolean') return [u32(TYPES.boolean), Buffer.of(Number(value))];
  if (Number.isInteger(value)) return [u32(TYPES.uint32), u32(value)];
  if (!Array.isArray(value)) return [u32(TYPES.float32), Buffer.from(Float32Array.of(value).buffer)];
  const isText = typeof value[0] === 'string';
  const items = Buffer.concat(value.map(isText ? text : u32));
  return [u32(TYPES.array), u32(isText ? TYPES.string : TYPES.int32), u64(value.length), items];
}

/** Each tensor is a vector of `width` values, or a matrix with rows of that many. */
export function encodeGguf(metadata, tensors, width) {
  const parts = [Buffer.from('GGUF'), u32(3), u64(Object.keys(tensors).length), u64(Object.keys(metadata).length)];
  for (const [key, value] of Object.entries(metadata)) parts.push(text(key), ...typed(value));
  const data = [];
  let offset = 0;
  for (const name of Object.keys(tensors)) {
    const values = tensors[name];
    const shape = values.length === width ? [width] : [width, values.length / width];
    parts.push(text(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    data.push(Buffer.from(values.buffer));
    offset += values.byteLength;
  }
  const header = Buffer.concat(parts);
  return Buffer.concat([header, Buffer.alloc(-header.length & (ALIGNMENT - 1)), ...data]);
}
