import { randomBytes } from 'node:crypto';

const THIS_PROCESS = randomBytes(12).toString('hex');
let issued = 0;

/** An id in the form that Codex replays, marked so that it is never passed off as a provider's own. */
export const newId = (prefix: string): string =>
  `${prefix}_sb${THIS_PROCESS}${(issued++).toString(16).padStart(8, '0')}`;

export const isOwnId = (id: string): boolean => /^[a-z]+_sb[0-9a-f]{32}$/.test(id);
