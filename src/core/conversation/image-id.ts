import { cached } from '../cached.ts';
import { digest } from '../digest.ts';
import type { ImagePart } from './index.ts';

/** Names an image by its content. Stored in users' threads, so its recipe is part of that format. */
export const imageId = cached((image: ImagePart) => digest(image.url, 24));
