import * as vscode from 'vscode';
import { messageOf } from '../../core/errors.ts';
import { USAGE_FILE } from '../../host/usage.ts';
import type { Services } from '../services.ts';
import { escapeHtml } from '../ui/text.ts';
import { page, usagePage } from './chart.ts';

export function showUsageView({ state, usage }: Services, onFileChange: vscode.Event<string>) {
  return vscode.window.registerWebviewViewProvider('switchboard.usage', {
    resolveWebviewView(view) {
      const draw = async () => {
        if (!view.visible) return;
        view.webview.html = await usage.read().then(
          (rows) => usagePage(rows, state),
          (error) => page(`<p>${escapeHtml(messageOf(error))}</p>`),
        );
      };
      view.webview.options = { localResourceRoots: [] };
      const listeners = vscode.Disposable.from(
        view.onDidChangeVisibility(draw),
        state.onDidChange(draw),
        onFileChange((file) => file === USAGE_FILE && draw()),
      );
      view.onDidDispose(() => listeners.dispose());
      return draw();
    },
  });
}
