import type { CallContext } from '../../core/call.ts';
import { type Tool, textPart } from '../../core/conversation.ts';
import { GatewayError } from '../../core/errors.ts';
import { Collector } from '../collector.ts';
import { promptedRequest } from './ask.ts';

const PING: Tool = {
  kind: 'function',
  name: 'ping',
  description: 'Confirms that tool calls work.',
  parameters: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
};

/** Has the model make one tiny tool call. The error's kind says what is wrong. */
export async function check(context: CallContext): Promise<void> {
  const { target } = context;
  const { name, description, parameters } = PING;
  const request = promptedRequest(
    'You are testing a connection.',
    [textPart('Call the ping tool with the word "hello".')],
    {
      tools: [PING],
      raw: { tools: [{ type: 'function', name, description, parameters, strict: false }] },
    },
  );
  const reply = new Collector();
  const verify = () => {
    if (reply.items.some((item) => item.type === 'call')) return;
    const cause = `${target.provider.name} answered, but ${target.model.name} did not call the tool that it was given.`;
    throw new GatewayError(
      'tools',
      `${cause} Codex needs tool calls: turn them on in the server, or pick another model.`,
    );
  };
  await context.pipeline(request, { ...context, verify }, reply);
}
