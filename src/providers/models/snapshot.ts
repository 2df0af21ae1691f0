import type { ModelFacts } from '../../core/provider/index.ts';

/** The bundled facts of one provider's models. */
export function snapshotSection(name: string | undefined): Record<string, ModelFacts> {
  if (!name) return {};
  // biome-ignore lint/style/noCommonJs: an import would evaluate the whole snapshot at activation.
  return require('./model-snapshot.json').sections[name] ?? {};
}
