import * as vscode from 'vscode';

type ConnectSetting = 'ask' | 'on' | 'off';

const settings = () => vscode.workspace.getConfiguration('switchboard');

export const codexExtension = () => vscode.extensions.getExtension('openai.chatgpt');

export const connectSetting = (): ConnectSetting => settings().get('connectCodexExtension', 'ask');

export const saveConnectSetting = (value: ConnectSetting) =>
  settings().update('connectCodexExtension', value, vscode.ConfigurationTarget.Global);

export const statusBarChoice = (): string => String(settings().get('model', ''));
