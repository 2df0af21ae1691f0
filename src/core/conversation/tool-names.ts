import { cached } from '../cached.ts';
import { digest } from '../digest.ts';
import type { Tool, ToolRef } from './index.ts';

const MAX_NAME_LENGTH = 64;
const LEGAL_NAME = /^[A-Za-z_][\w-]{0,63}$/;

const keyOf = ({ namespace, name }: ToolRef): string => `${namespace ?? ''}\0${name}`;
const joined = ({ namespace, name }: ToolRef): string => (namespace ? `${namespace}__${name}` : name);

/** Keeps both ends of a long name, since the server is at its start and the action at its end. */
function hashed(tool: ToolRef, salt = ''): string {
  const legal = joined(tool)
    .replace(/[^\w-]/g, '_')
    .replace(/^(?![A-Za-z_])/, '_');
  const suffix = `_${digest(keyOf(tool) + salt, 8)}`;
  const room = MAX_NAME_LENGTH - suffix.length;
  return (legal.length > room ? `${legal.slice(0, 20)}_${legal.slice(21 - room)}` : legal) + suffix;
}

function usualName(tool: ToolRef): string {
  const name = joined(tool);
  return LEGAL_NAME.test(name) ? name : hashed(tool);
}

/** One flat, legal name for each of a request's tools, and the way back. */
export class ToolNames {
  private readonly byName = new Map<string, Tool>();
  private readonly displaced = new Map<string, string>();
  /** Empty unless names collided. Otherwise a tool's name depends on that tool alone, and so never changes. */
  readonly collisions: string;

  constructor(readonly tools: readonly Tool[]) {
    for (const tool of tools) {
      let name = usualName(tool);
      for (let salt = ''; this.byName.has(name); salt += '.') {
        name = hashed(tool, salt);
        this.displaced.set(keyOf(tool), name);
      }
      this.byName.set(name, tool);
    }
    this.collisions = JSON.stringify([...this.displaced]);
  }

  nameOf(tool: ToolRef): string {
    return (this.displaced.size > 0 && this.displaced.get(keyOf(tool))) || usualName(tool);
  }

  /** Models also write a tool as Codex's prompts do, bare or dotted. That counts when it can mean only one. */
  find(name: string): Tool | undefined {
    const exact = this.byName.get(name);
    if (exact) return exact;
    const matches = [...this.byName.values()].filter((tool) =>
      [tool.name, joined(tool), `${tool.namespace ?? 'functions'}.${tool.name}`].includes(name),
    );
    return matches.length === 1 ? matches[0] : undefined;
  }
}

export const namesOf = cached((tools: readonly Tool[]) => new ToolNames(tools));

/** The first declaration of each tool. */
export function distinctTools(tools: readonly Tool[]): Tool[] {
  const seen = new Set<string>();
  return tools.filter((tool) => !seen.has(keyOf(tool)) && seen.add(keyOf(tool)));
}
