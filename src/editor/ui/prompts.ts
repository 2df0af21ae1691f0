import * as vscode from 'vscode';
import { messageOf } from '../../core/errors.ts';
import { translated } from './labels.ts';
import { RowPlaces } from './row-places.ts';
import { plain } from './text.ts';

export const BACK = Symbol('back');

/** `undefined` means that the user dismissed the prompt. */
export type Answer<T> = T | typeof BACK | undefined;

export interface Frame {
  title?: string;
  canGoBack?: boolean;
  /** Even when the focus leaves, as it does for a browser. */
  staysOpen?: boolean;
}

export const isAnswered = <T>(answer: Answer<T>): answer is T => answer !== undefined && answer !== BACK;

export interface Row<T> extends vscode.QuickPickItem {
  /** Absent on a separator. */
  value?: T;
  /** Has the focus when the list opens. */
  current?: boolean;
}

export const separator = (label: string): Row<never> => ({ label, kind: vscode.QuickPickItemKind.Separator });

export interface PickOptions<T> extends Frame {
  placeholder: string;
  rows(): Row<T>[];
  /** The list is usable at once, shows progress meanwhile, and is drawn again when this settles. */
  loading?: Promise<unknown>;
  redrawOn?: vscode.Event<unknown>[];
  onType?(text: string): void;
  /** A value that this returns answers the prompt. */
  onButton?(button: vscode.QuickInputButton, value: T): Promise<T | undefined>;
}

const isSameRow = <T>(row: Row<T>, other?: Row<T>): boolean =>
  (row.value !== undefined && row.value === other?.value) ||
  (row.label === other?.label && row.description === other.description);

export function pick<T>(options: PickOptions<T>): Promise<Answer<T>> {
  const list = vscode.window.createQuickPick<Row<T>>();
  // A heading with nothing under it does not show.
  const places = new RowPlaces<Row<T>>(isSameRow, ({ label, value }) => ({ ...separator(label), value }));
  const draw = () => {
    const [focused] = list.activeItems;
    const rows = options.rows();
    // The blank heading keeps a hidden row's label from heading the first one.
    list.items = places.place([separator(''), ...rows]);
    const focus = rows.find((row) => (focused ? isSameRow(row, focused) && !row.alwaysShow : row.current));
    if (focus) list.activeItems = [focus];
  };
  list.placeholder = options.placeholder;
  list.matchOnDescription = true;
  list.keepScrollPosition = true;
  list.busy = options.loading !== undefined;
  draw();
  void options.loading?.finally(() => {
    list.busy = false;
    draw();
  });
  return show(list, options, (answer, fail) => [
    ...(options.redrawOn ?? []).map((event) => event(draw)),
    list.onDidChangeValue((text) => options.onType?.(text)),
    list.onDidAccept(() => list.selectedItems[0] && answer(list.selectedItems[0].value)),
    list.onDidTriggerItemButton(({ button, item }) => {
      options.onButton?.(button, item.value as T).then((value) => value !== undefined && answer(value), fail);
    }),
  ]);
}

interface InputOptions<T> extends Frame {
  placeholder: string;
  /** Of several sentences, those that do not apply are left out. */
  prompt: string | (string | false | undefined)[];
  value?: string;
  password?: boolean;
  /** Throws an error that tells the user what is wrong with the text. */
  parse(text: string): T;
  /** Shown under the box while the text is valid. */
  preview?(value: T): string | undefined;
  /** Other answers, as buttons in the title bar. */
  buttons?: { icon: string; tooltip: string; value: T }[];
}

export function input<T>(options: InputOptions<T>): Promise<Answer<T>> {
  const box = vscode.window.createInputBox();
  const validate = () => {
    try {
      const value = options.parse(box.value);
      const message = options.preview?.(value);
      box.validationMessage = message && { message: plain(message), severity: vscode.InputBoxValidationSeverity.Info };
      return { value };
    } catch (error) {
      box.validationMessage = plain(translated(messageOf(error)));
      return undefined;
    }
  };
  box.placeholder = options.placeholder;
  box.prompt = [options.prompt].flat().filter(Boolean).join(' ');
  box.password = options.password ?? false;
  box.value = options.value ?? '';
  // Users leave for the browser to fetch a key or an address.
  box.ignoreFocusOut = true;
  if (box.value) validate();
  const others = new Map<vscode.QuickInputButton, T>(
    options.buttons?.map(({ icon, tooltip, value }) => [{ iconPath: new vscode.ThemeIcon(icon), tooltip }, value]),
  );
  box.buttons = [...others.keys()];
  return show(box, options, (answer) => [
    box.onDidChangeValue(validate),
    box.onDidTriggerButton((button) => others.has(button) && answer(others.get(button))),
    box.onDidAccept(() => {
      const valid = validate();
      if (valid) answer(valid.value);
    }),
  ]);
}

export function required(text: string): string {
  if (!text.trim()) throw new Error(vscode.l10n.t('This cannot be empty.'));
  return text.trim();
}

export const askName = (frame: Frame, value: string): Promise<Answer<string>> =>
  input({
    ...frame,
    placeholder: vscode.l10n.t('Name'),
    prompt: vscode.l10n.t('The name of this provider in lists and errors.'),
    value,
    parse: required,
  });

/** Shows progress in place of a prompt. The work is aborted when the user leaves. */
export function wait<T>(frame: Frame, message: string, work: (signal: AbortSignal) => Promise<T>) {
  const box = vscode.window.createQuickPick();
  const left = new AbortController();
  Object.assign(box, { placeholder: message, busy: true, ignoreFocusOut: true });
  return show<T>(box, frame, (answer, fail) => {
    work(left.signal).then(answer, fail);
    return [{ dispose: () => left.abort() }];
  });
}

function show<T>(
  control: vscode.QuickPick<vscode.QuickPickItem> | vscode.InputBox,
  { title, canGoBack, staysOpen }: Frame,
  listen: (answer: (value: Answer<T>) => void, fail: (error: unknown) => void) => vscode.Disposable[],
): Promise<Answer<T>> {
  control.title = title;
  if (canGoBack) control.buttons = [vscode.QuickInputButtons.Back, ...control.buttons];
  if (canGoBack || staysOpen) control.ignoreFocusOut = true;
  let listeners: vscode.Disposable[] = [];
  return new Promise<Answer<T>>((answer, fail) => {
    listeners = [
      control.onDidHide(() => answer(undefined)),
      control.onDidTriggerButton((button) => button === vscode.QuickInputButtons.Back && answer(BACK)),
    ];
    listeners.push(...listen(answer, fail));
    control.show();
  }).finally(() => {
    for (const disposable of [...listeners, control]) disposable.dispose();
  });
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (
    (await vscode.window.showWarningMessage(plain(question), { modal: true, detail: plain(detail) }, action)) === action
  );
}
