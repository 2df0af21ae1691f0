import * as vscode from 'vscode';
import type { AuthMode } from '../../core/provider/auth.ts';
import { awsProfiles } from '../../host/aws-profiles.ts';
import type { HostingField } from '../../providers/presets/hosting.ts';
import type { ProviderEntry } from '../../providers/settings/provider-entry.ts';
import { input, isAnswered, required } from '../ui/prompts.ts';
import type { Step } from '../ui/steps.ts';
import { plain } from '../ui/text.ts';
import type { Draft } from './draft.ts';

/** What a cloud must be told, in place of an address, for one way of signing in. */
export const fieldsOf = ({ preset }: Draft, auth: AuthMode): HostingField[] =>
  preset?.signIns?.find((way) => way.auth === auth)?.asks ?? [];

/** The first of the steps that ask for those fields. The draft changes only with the last answer. */
export function askFields(draft: Draft, auth: AuthMode, next: () => Step): Step {
  const names = fieldsOf(draft, auth);
  const specs = draft.preset?.fields ?? {};
  const answers: ProviderEntry = { auth };
  // What another way of signing in was told would be read as this one's.
  if (auth !== draft.tryWith()?.auth) for (const name of Object.keys(specs)) answers[name as HostingField] = undefined;
  const examples = Object.fromEntries(names.map((name) => [name, specs[name]?.example]));

  const stepAt = (index: number): Step => {
    const name = names[index];
    if (!name) {
      draft.change(answers);
      return next();
    }
    return async (frame) => {
      const { example = '', optional, variables = [], choices, default: usual } = specs[name] ?? {};
      const profiles = names.includes('profile') ? await awsProfiles() : [];
      const known = name === 'profile' ? profiles.map((profile) => profile.name) : choices;
      const ofProfile = profiles.find((profile) => profile.name === (answers.profile ?? 'default'));
      const inEnvironment = variables.map((variable) => process.env[variable]?.trim()).find(Boolean);
      const suggested = (name === 'region' && ofProfile?.region) || inEnvironment || usual;
      const given = Object.fromEntries(names.slice(0, index).map((other) => [other, answers[other]]));
      const answer = await input({
        ...frame,
        placeholder: example,
        prompt: [
          describe(name),
          !!known?.length && vscode.l10n.t('Known: {0}.', plain(known.join(', '))),
          optional && vscode.l10n.t('Leave it empty for the default.'),
        ],
        value: answers[name] ?? draft.fields[name] ?? suggested,
        parse: (text) => {
          const value = optional ? text.trim() || undefined : required(text);
          // Throws when the value cannot be used.
          draft.providerWith({ ...answers, ...examples, ...given, [name]: value });
          return { value };
        },
      });
      if (!isAnswered(answer)) return answer;
      answers[name] = answer.value;
      return stepAt(index + 1);
    };
  };
  return stepAt(0);
}

const describe = (name: HostingField): string =>
  ({
    region: vscode.l10n.t('The region that serves your models.'),
    project: vscode.l10n.t('The id of the project that is billed.'),
    profile: vscode.l10n.t("The name of the CLI's profile."),
  })[name];
