import type { GatewayError } from '../../core/errors.ts';
import { slugOf } from '../../core/provider/index.ts';
import { chooseModel, editFields, editModel } from '../settings.ts';
import { untilSaved } from '../ui/messages.ts';
import { currentFolder } from '../workspace.ts';
import { type Draft, freeId, savedEntries } from './draft.ts';
import { retireModels } from './model-uses.ts';

/** Stores the draft, and lets the user try again for as long as that fails. `failure` is what its check found. */
export async function save(draft: Draft, failure?: GatewayError): Promise<void> {
  if (!(await untilSaved(() => storeProvider(draft)))) return;
  draft.isSaved = true;
  const { services, provider, listed, before } = draft;
  if (listed) await services.lists.store(provider, listed);
  else if (!before) await services.lists.delete(draft.id);
  services.health.note(provider, failure);
  if (!before) await services.state.forgetRecent((slug) => slug.startsWith(`${draft.id}/`));
  else if (draft.modelId && before.provider.baseUrl !== provider.baseUrl) await untilSaved(() => followMove(draft));
}

/** Stores the entry and its credential, or neither. */
async function storeProvider(draft: Draft): Promise<void> {
  const { services, before, changes, modelId, baseModel } = draft;
  // Another window may have taken the id, or a syntax error may have hidden the entry that has it.
  if (!before) draft.id = freeId(draft.id);
  const { id, provider, credential } = draft;
  const entry = savedEntries()[id];
  const hasChanges = Object.keys(changes).length > 0;
  const isUnlisted = !draft.targets().some(({ model }) => model.id === modelId);
  if (hasChanges) await editFields('providers', [id], changes);
  try {
    if (modelId && (baseModel || isUnlisted)) await editModel(id, modelId, baseModel ? { baseModel } : {});
    if (draft.hasNewCredential) await services.credentials.store(provider, credential);
  } catch (error) {
    if (hasChanges) await editFields('providers', [], { [id]: entry });
    throw error;
  }
}

/** At a new address the checked model becomes the chosen one, and stands in for those that the server lacks. */
async function followMove({ services: { state }, id, listed = {}, target }: Draft): Promise<void> {
  const [prefix, checked] = [`${id}/`, slugOf(target)];
  const { slug: chosen, pinnedAt } = state.registry.choiceFor(currentFolder());
  const hasList = Object.keys(listed).length > 0;
  const isLacking = (slug: string) => (hasList ? !Object.hasOwn(listed, slug.slice(prefix.length)) : slug === chosen);
  await retireModels(state, (slug) => slug.startsWith(prefix) && slug !== checked && isLacking(slug), checked);
  if (chosen.startsWith(prefix)) await chooseModel(checked, pinnedAt);
}
