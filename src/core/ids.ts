import { randomUUID } from 'node:crypto';

/** An id in the form that Codex replays, marked so that it is never passed off as a provider's own. */
export const newId = (prefix: string): string => `${prefix}_sb${randomUUID().replaceAll('-', '')}`;

export const isOwnId = (id: string): boolean => /^[a-z]+_sb[0-9a-f]{32}$/.test(id);
