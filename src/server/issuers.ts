import { intercept, type Sink } from '../core/call.ts';
import type { Item, Reasoning } from '../core/conversation/index.ts';
import { asObject, asText } from '../core/json.ts';
import { Ledger, type LedgerOptions } from '../platform/ledger.ts';

/** The end of a ciphertext is its signature, which tells it from any other. */
const keyOf = ({ state }: Reasoning): string =>
  encodeURI(asText(asObject(state).encrypted_content).slice(-32).toWellFormed());

const isUnmarked = (item: Item): item is Reasoning => item.type === 'reasoning' && !item.issuer && keyOf(item) !== '';

/**
 * OpenAI's reasoning is stored in the thread as it came, so that plain Codex can carry on. That leaves no room to name
 * its issuer, so a file does. Reasoning that the file does not know counts as plain Codex's own.
 */
export class Issuers {
  /** Settles when all that has been seen is in the file. */
  saved?: Promise<void>;
  private readonly ledger: Ledger;

  constructor(options: LedgerOptions) {
    this.ledger = new Ledger('issuers-1.txt', options);
  }

  /** A sink that records the issuer of each plain reasoning item on its way to `sink`. */
  watch(sink: Sink): Sink {
    return intercept(sink, (event) => {
      if (event.type === 'item' && event.plain && event.item.type === 'reasoning' && keyOf(event.item))
        this.saved = this.ledger.set(keyOf(event.item), event.item.issuer ?? '');
      sink.emit(event);
    });
  }

  /** Gives the unmarked reasoning among `items` its issuer. */
  async mark(items: readonly Item[]): Promise<void> {
    const unmarked = items.filter(isUnmarked);
    if (unmarked.some((item) => !this.ledger.get(keyOf(item)))) await this.ledger.load();
    for (const item of unmarked) item.issuer = this.ledger.get(keyOf(item));
  }
}
