import * as vscode from 'vscode';
import { readSetting, writeSetting } from '../settings.ts';

export const codexExtension = () => vscode.extensions.getExtension('openai.chatgpt');

export const connectSetting = (): unknown => readSetting('connectCodexExtension') ?? 'ask';

export const saveConnectSetting = (value: 'on' | 'off') => writeSetting('connectCodexExtension', value);
