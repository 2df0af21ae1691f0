import type { ModelFacts } from '../../core/provider.ts';

export interface Snapshot {
  notice: string;
  sections: Record<string, Record<string, ModelFacts>>;
}

/** The bundled facts of one provider's models. `require` keeps the file unevaluated until they are first needed. */
export function snapshotSection(name: string | undefined): Record<string, ModelFacts> {
  if (!name) return {};
  return (require('./model-snapshot.json') as Snapshot).sections[name] ?? {};
}
