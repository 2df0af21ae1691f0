const OPEN = '<think>';
const CLOSE = '</think>';

/** Separates a leading `<think>` block from the answer, however the tags are split. A later tag is just text. */
export class ThinkTags {
  private place: 'start' | 'opened' | 'inside' | 'closed' | 'answer' = 'start';
  private held = '';
  private heldIsBlank = true;

  constructor(
    private readonly onReasoning: (text: string) => void,
    private readonly onText: (text: string) => void,
  ) {}

  push(chunk: string): void {
    // White space decides nothing, and a model stuck on newlines must not have them all read again each time.
    if (this.heldIsBlank && this.held && !chunk.trim()) {
      this.held += chunk;
      return;
    }
    this.read(this.held + chunk);
    this.heldIsBlank = !this.held.trim();
  }

  private read(unread: string): void {
    let text = unread;
    this.held = '';
    if (this.place === 'start') {
      const lead = text.trimStart();
      if (lead.startsWith(OPEN)) {
        this.place = 'opened';
        text = lead.slice(OPEN.length);
      } else if (OPEN.startsWith(lead)) {
        this.held = text;
        return;
      } else this.place = 'answer';
    }
    if (this.place === 'opened') text = this.skipSpace(text, 'inside');
    if (this.place === 'inside') text = this.think(text);
    if (this.place === 'closed') text = this.skipSpace(text, 'answer');
    if (text) this.onText(text);
  }

  end(): void {
    const held = this.held.trim() && this.held;
    this.held = '';
    if (held) (this.place === 'start' ? this.onText : this.onReasoning)(held);
  }

  private skipSpace(text: string, next: 'inside' | 'answer'): string {
    const rest = text.trimStart();
    if (rest) this.place = next;
    return rest;
  }

  /** Returns what follows the closing tag. Until that comes, holds back whatever could be its start. */
  private think(text: string): string {
    const close = text.indexOf(CLOSE);
    const lastTag = text.lastIndexOf('<');
    const end = close >= 0 ? close : lastTag >= 0 && CLOSE.startsWith(text.slice(lastTag)) ? lastTag : text.length;
    const thought = text.slice(0, end).trimEnd();
    if (thought) this.onReasoning(thought);
    if (close < 0) {
      this.held = text.slice(thought.length);
      return '';
    }
    this.place = 'closed';
    return text.slice(close + CLOSE.length);
  }
}
