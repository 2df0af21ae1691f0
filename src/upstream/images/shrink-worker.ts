import { parentPort, workerData } from 'node:worker_threads';
import { imageSize } from 'image-size';
import jpeg from 'jpeg-js';
import { PNG } from 'pngjs';
import type { ShrinkJob } from './shrink.ts';

interface Bitmap {
  width: number;
  height: number;
  data: Uint8Array;
}

const MAX_MEGAPIXELS = 64;
const JPEG_QUALITY = 85;

function decode(bytes: Buffer): Bitmap {
  const { type, width, height } = imageSize(bytes);
  if (width * height > MAX_MEGAPIXELS * 1e6) throw new Error('The image is too large to decode.');
  return type === 'png' ? PNG.sync.read(bytes) : jpeg.decode(bytes, { useTArray: true });
}

/** Averages the pixels behind each new one, over white, since JPEG has no transparency. */
function scale(source: Bitmap, factor: number): Bitmap {
  const width = Math.max(1, Math.floor(source.width * factor));
  const height = Math.max(1, Math.floor(source.height * factor));
  const data = new Uint8Array(width * height * 4);
  const rows = Array.from({ length: height + 1 }, (_, y) => Math.floor((y * source.height) / height));
  const columns = Array.from({ length: width + 1 }, (_, x) => Math.floor((x * source.width) / width));
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [top = 0, bottom = 0, left = 0, right = 0] = [rows[y], rows[y + 1], columns[x], columns[x + 1]];
      for (let channel = 0; channel < 3; channel++) {
        let ink = 0;
        for (let row = top; row < bottom; row++) {
          for (let at = (row * source.width + left) * 4; at < (row * source.width + right) * 4; at += 4) {
            ink += (255 - (source.data[at + channel] ?? 0)) * (source.data[at + 3] ?? 0);
          }
        }
        data[(y * width + x) * 4 + channel] = 255 - Math.round(ink / (255 * (bottom - top) * (right - left)));
      }
    }
  }
  return { width, height, data };
}

function shrink({ url, side, bytes }: ShrinkJob): string {
  const bitmap = decode(Buffer.from(url.slice(url.indexOf(',') + 1), 'base64'));
  for (let factor = Math.min(1, side / Math.max(bitmap.width, bitmap.height)); ; ) {
    const base64 = jpeg.encode(scale(bitmap, factor), JPEG_QUALITY).data.toString('base64');
    if (base64.length <= bytes) return `data:image/jpeg;base64,${base64}`;
    factor *= 0.9 * Math.sqrt(bytes / base64.length);
  }
}

parentPort?.postMessage(shrink(workerData));
