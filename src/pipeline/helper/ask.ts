import type { ModelRequest, Part } from '../../core/conversation.ts';
import { asObjects, asText } from '../../core/json.ts';
import { Bridge } from '../../responses/write/bridge.ts';
import { Thread } from '../../server/threads.ts';
import type { Scope } from '../../upstream/http-model.ts';
import { type Outcome, type Run, runModel } from '../continuation.ts';

/** Runs a model out of Codex's sight, and returns what it said. */
export async function askModel(
  scope: Scope,
  run: Omit<Run, 'bridge' | 'thread' | 'verify'> & Partial<Pick<Run, 'thread'>>,
  verify?: (answer: Answer) => void,
): Promise<Answer> {
  const bridge = new Bridge(run.target.model.id);
  const answerOf = (outcome: Outcome): Answer => {
    const messages = bridge.output.filter((item) => item.type === 'message');
    const text = messages.map((message) =>
      asObjects(message.content)
        .map((part) => asText(part.text))
        .join(''),
    );
    return { ...outcome, items: bridge.output, text: text.join('\n\n').trim() };
  };
  const flush = () => void bridge.take();
  return answerOf(
    await runModel(scope, {
      thread: new Thread(),
      ...run,
      bridge,
      flush,
      verify: (outcome) => verify?.(answerOf(outcome)),
    }),
  );
}

export interface Answer extends Outcome {
  text: string;
  items: Bridge['output'];
}

/** A request of the gateway's own: one message, and as little thinking as will do. */
export const promptedRequest = (instructions: string, parts: Part[], more?: Partial<ModelRequest>): ModelRequest => ({
  instructions,
  items: [{ type: 'message', role: 'user', parts }],
  tools: [],
  toolChoice: 'auto',
  effort: 'low',
  oneOff: true,
  raw: {},
  ...more,
});
