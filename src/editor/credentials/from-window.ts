import * as vscode from 'vscode';
import { GatewayError } from '../../core/errors.ts';
import { within } from '../deadline.ts';

/** Longer than a silent window keeps the gateway, so that Codex's retry reaches the window that took over. */
const ANSWER_LIMIT_MS = 20_000;

/** Waits for an answer that only the editor's window can give. */
export const fromWindow = <T>(answer: PromiseLike<T>): Promise<T> =>
  within(ANSWER_LIMIT_MS, answer, () => {
    throw new GatewayError(
      'network',
      vscode.l10n.t(
        "The editor's window did not hand over the credential in time. It may be disconnected, or waiting for its keychain to be unlocked.",
      ),
    );
  });
