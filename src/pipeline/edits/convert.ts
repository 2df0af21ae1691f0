import { basename } from 'node:path';
import type { CodexVersion } from '../../core/codex-version.ts';
import type { StoredCall } from '../../core/conversation/index.ts';
import { asObject, tryParseJson } from '../../core/json.ts';
import { MB, megabytes } from '../../core/limits.ts';
import { type Change, writePatch } from './exact-patch.ts';
import { applyHunks, formatHunks } from './hunks.ts';
import { LONE_CR } from './lines.ts';
import { parsePatch, type Section } from './parse-patch.ts';
import { replaceText } from './replace.ts';
import { APPLY_PATCH, EDIT_FILE, EditError } from './tools.ts';
import { type Found, readInWorkspace, type Workspace } from './workspace.ts';

const MAX_FILE_BYTES = 16 * MB;

/** Edit calls that follow one another in a reply. */
export interface EditJob {
  calls: StoredCall[];
  workspace: Workspace;
  version: CodexVersion;
  /** The inputs of the reply's earlier calls, which Codex has yet to run. */
  earlier: string;
}

/** What becomes of the calls at these indexes: one patch, or a problem. With neither, the call goes as it is. */
export interface Conversion {
  indexes: number[];
  patch?: string;
  problem?: string;
}

export interface Converted {
  conversions: Conversion[];
  mended: string[];
}

/** Thrown when a job needs more bytes than it was allowed. */
export class OverBudget extends Error {}

const NO_FINAL_NEWLINE =
  'Codex ends every file that it writes with a newline, and this result has none. Use apply_patch, which adds it, or a shell command if it must stay absent.';

const problemOf = (error: unknown): string => {
  if (error instanceof EditError) return `Nothing was changed. ${error.message}`;
  throw error;
};

/** Whether a file's name stands as a word in some calls' JSON. */
const mentions = (inputs: string, name: string): boolean =>
  new RegExp(`(?<![\\w.-])${name.replace(/\W/g, '.')}(?![\\w-])`).test(inputs.replace(/\\[nt]/g, ' '));

interface Plan extends Conversion {
  changes: Change[];
  /** A patch that needs no mending. */
  isSound?: boolean;
}

export async function convertEdits(job: EditJob, budget = Number.POSITIVE_INFINITY): Promise<Converted> {
  const drafts = new Drafts(job, budget);
  const plans: Plan[] = [];
  const mended = new Set<string>();
  for (const [index, call] of job.calls.entries()) {
    const slips: string[] = [];
    try {
      const changes = await drafts.apply(call, slips);
      plans.push({ indexes: [index], changes, isSound: call.name === APPLY_PATCH && slips.length === 0 });
      for (const name of slips) mended.add(name);
    } catch (error) {
      plans.push({ indexes: [index], changes: [], problem: problemOf(error) });
    }
  }
  const conversions = merged(plans).map(({ indexes, changes, problem, isSound }) => {
    if (problem || isSound) return { indexes, problem };
    try {
      return { indexes, patch: writePatch(changes, job.version) };
    } catch (error) {
      return { indexes, problem: problemOf(error) };
    }
  });
  return { conversions, mended: [...mended] };
}

/** Codex runs a reply's patches in no fixed order, so those that build on one another must become one. */
function merged(plans: Plan[]): Plan[] {
  const editing = plans.filter((plan) => plan.changes.length > 0);
  const changes = editing.flatMap((plan) => plan.changes);
  const firsts = new Map(changes.toReversed().map((change) => [change.key, change]));
  // Patches to files that cannot be read are left to run as they would in plain Codex.
  const isUnchecked =
    editing.every((plan) => plan.isSound) && [...firsts.values()].every(({ before }) => before === undefined);
  if (firsts.size === changes.length || isUnchecked) return plans;
  const together = { indexes: editing.flatMap((plan) => plan.indexes), changes };
  return [together, ...plans.filter((plan) => plan.changes.length === 0)];
}

/** The files as they will be once the calls so far have run. */
class Drafts {
  private readonly changes: Change[] = [];

  constructor(
    private readonly job: EditJob,
    private budget: number,
  ) {}

  /** A call's changes, which later calls build on. A patch that cannot be parsed has none: Codex explains that. */
  async apply(call: StoredCall, mended: string[]): Promise<Change[]> {
    this.spend(call.input.length);
    const start = this.changes.length;
    try {
      if (call.name !== APPLY_PATCH) await this.runTool(call, mended);
      else await this.runPatch(call.input, mended);
      return this.changes.slice(start);
    } catch (error) {
      this.changes.length = start;
      throw error;
    }
  }

  private spend(bytes: number): void {
    this.budget -= bytes;
    if (this.budget < 0) throw new OverBudget();
  }

  private async open(given: string): Promise<Found & { path: string }> {
    const path = given.trim();
    if (!path || path.length > 4096 || /\p{Cc}/u.test(path)) throw new EditError('The path is not a file name.');
    if (/^~[\\/]/.test(path)) throw new EditError('Codex does not expand ~. Give the absolute path.');
    const found = await readInWorkspace(this.job.workspace, path, (bytes) => {
      if (bytes > MAX_FILE_BYTES) return `it is larger than ${megabytes(MAX_FILE_BYTES)}`;
      return void this.spend(bytes);
    });
    const { key } = found;
    const last = this.changes.findLast((change) => change.key === key || change.moveTo?.key === key);
    if (last?.moveTo) throw new EditError('An earlier edit in this reply moves that file. Send this one again.');
    if (last) return { key, path, text: last.after, why: found.why };
    if (!mentions(this.job.earlier, basename(path))) return { ...found, path };
    return { key, path, why: 'an earlier call in this reply may change it first' };
  }

  private async runTool({ name, input }: StoredCall, mended: string[]): Promise<void> {
    const values = asObject(tryParseJson(input));
    const text = (field: string): string => {
      const value = values[field];
      if (typeof value === 'string') return value;
      throw new EditError(`\`${field}\` must be given, as a string.`);
    };
    const isEdit = name === EDIT_FILE.name;
    const [sought, content] = isEdit ? [text('old_string'), text('new_string')] : ['', text('content')];
    const { key, path, text: before, why } = await this.open(text('path'));
    let after = content;
    if (isEdit) {
      if (before === undefined)
        throw new EditError(`The text cannot be looked for in this file, because ${why}. Use apply_patch.`);
      after = replaceText(before, sought, content, values.replace_all === true);
    }
    if (after && !after.endsWith('\n')) {
      if (before !== null)
        throw new EditError(isEdit ? NO_FINAL_NEWLINE : `End content with a newline. ${NO_FINAL_NEWLINE}`);
      // Servers trim the ends of arguments, and a new file has no bytes to keep.
      mended.push('new file without a final newline');
      after += '\n';
    }
    // An earlier call may change the file without naming it. An edit must keep that change, and a write must not.
    const mayChange = this.job.earlier !== '';
    this.changes.push({ key, path, before: mayChange && !isEdit ? undefined : before, after, hunksOnly: mayChange });
  }

  private async runPatch(input: string, mended: string[]): Promise<void> {
    const sections = parsePatch(input, mended);
    // A patch that cannot be parsed goes as it is, so nothing of it has been mended.
    if (!sections) mended.length = 0;
    const start = this.changes.length;
    for (const section of sections ?? []) {
      const change = await this.changeOf(section, mended).catch((error) => {
        throw error instanceof EditError ? new EditError(`${section.path}: ${error.message}`, { cause: error }) : error;
      });
      if (this.changes.slice(start).some(({ key }) => key === change.key)) mended.push('one file named twice');
      this.changes.push(change);
    }
  }

  private async changeOf(section: Section, mended: string[]): Promise<Change> {
    const { key, path, text: before } = await this.open(section.path);
    if (section.action !== 'update')
      return { key, path, before, after: section.action === 'add' ? section.content : null };
    if (before === null) throw new EditError('There is no such file.');
    const moveTo = section.moveTo ? await this.open(section.moveTo) : undefined;
    if (before === undefined || LONE_CR.test(before))
      return { key, path, moveTo, hunks: formatHunks(section.hunks, mended) };
    const after = applyHunks(before, section.hunks, mended);
    return { key, path, moveTo, before, after, hunksOnly: this.job.earlier !== '' };
  }
}
