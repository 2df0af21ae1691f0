import { type CallContext, intercept, type ModelCall, type Outcome, type Sink } from '../../core/call.ts';
import type { Item, ModelRequest } from '../../core/conversation/index.ts';
import { GatewayError } from '../../core/errors.ts';
import { Collector } from '../collector.ts';
import { endsWithCall } from '../tool-calls/text/index.ts';

export interface Summary {
  text: string;
  outcome: Outcome;
}

/** A reply that must not replace the history. */
class BadSummary extends GatewayError {
  constructor(
    { target }: CallContext,
    readonly fault: 'cut off' | 'empty' | 'a tool call',
  ) {
    const cause = `${target.provider.name}'s summary of the thread was ${fault}, so the history was kept.`;
    super('rejected', `${cause} Compact again, or switch model.`);
  }
}

/** Asks for one summary. It yields the error, instead of throwing it, if `isRecoverable` says that another try follows. */
export type Attempt = (
  request: ModelRequest,
  isRecoverable: (error: GatewayError) => boolean,
) => Promise<Summary | GatewayError>;

const namesCalledIn = (items: readonly Item[]): string[] => [
  ...new Set(items.flatMap((item) => (item.type === 'call' ? item.name : []))),
];

/** Codex sees nothing of a summary until it is known to be whole, because it would replace the history with whatever came. */
export const attemptsOn =
  (next: ModelCall, context: CallContext, sink: Sink): Attempt =>
  async (request, isRecoverable) => {
    const reply = new Collector();
    // Codex keeps the user's images, so their descriptions go with the summary.
    const hidden = intercept(reply, (event) => {
      if (event.type === 'headers' || (event.type === 'note' && event.atEnd)) sink.emit(event);
      else if (event.type !== 'note') reply.emit(event);
    });
    const verify = ({ finish }: Outcome) => {
      if (finish.reason === 'max_tokens') throw new BadSummary(context, 'cut off');
      // With no tools on offer, a server leaves the model's call in the text.
      if (namesCalledIn(reply.items).length > 0 || endsWithCall(reply.text, namesCalledIn(request.items)))
        throw new BadSummary(context, 'a tool call');
      if (!reply.text) throw new BadSummary(context, 'empty');
    };
    const isFinal = (error: GatewayError) => !isRecoverable(error) && context.isFinal?.(error) === true;
    try {
      const outcome = await next(request, { ...context, verify, isFinal }, hidden);
      return { text: reply.text, outcome };
    } catch (error) {
      if (error instanceof GatewayError && isRecoverable(error)) return error;
      throw error;
    }
  };

export const faultOf = (error: unknown) => (error instanceof BadSummary ? error.fault : undefined);

/** Whether a smaller request would get past this error. */
export const isTooLarge = ({ kind, details }: GatewayError): boolean =>
  kind === 'context' || details.tokenLimit !== undefined;
