import { type Tool, textPart } from '../../core/conversation.ts';
import { GatewayError } from '../../core/errors.ts';
import type { Target } from '../../core/provider.ts';
import type { ProviderAccess } from '../../server/options.ts';
import { askModel, promptedRequest } from './ask.ts';

const PING: Tool = {
  kind: 'function',
  name: 'ping',
  description: 'Confirms that tool calls work.',
  parameters: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
};

/** Has the model make one tiny tool call. The error's kind says what is wrong. */
export async function checkModel(access: ProviderAccess, target: Target, signal?: AbortSignal): Promise<void> {
  const { name, description, parameters } = PING;
  const request = promptedRequest(
    'You are testing a connection.',
    [textPart('Call the ping tool with the word "hello".')],
    {
      tools: [PING],
      raw: { tools: [{ type: 'function', name, description, parameters, strict: false }] },
    },
  );
  await askModel({ access, signal }, { purpose: 'check', target, request }, ({ items }) => {
    if (items.some((item) => item.type === 'function_call')) return;
    const cause = `${target.provider.name} answered, but ${target.model.name} did not call the tool that it was given.`;
    throw new GatewayError(
      'tools',
      `${cause} Codex needs tool calls: turn them on in the server, or pick another model.`,
    );
  });
}
