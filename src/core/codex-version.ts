import type { Caller } from './call.ts';

/** The x of Codex 0.x, when the request says. */
export type CodexVersion = number | undefined;

export const codexVersionOf = (caller?: Caller): CodexVersion =>
  Number(/^[^/]*\/0\.(\d+)\./.exec(caller?.headers['user-agent'] ?? '')?.[1]) || undefined;
