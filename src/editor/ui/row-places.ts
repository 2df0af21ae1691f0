/**
 * The window reports a choice by its index, and may still be showing the list before this one. So rows that have moved
 * go to other indexes, and those that they replace stay in place, hidden.
 */
export class RowPlaces<Row> {
  private all: Row[] = [];
  private shown: Row[] = [];
  private start = 0;

  constructor(
    private readonly isSame: (row: Row, other?: Row) => boolean,
    private readonly hide: (row: Row) => Row,
  ) {}

  /** The whole list, in which only `rows` show. Indexes are used again, so that it does not grow with each change. */
  place(rows: Row[]): Row[] {
    if (this.shown.some((row, index) => !this.isSame(row, rows[index])))
      this.start = rows.length <= this.start ? 0 : this.start + this.shown.length;
    this.shown = rows;
    const hidden = (from: number, to?: number) => this.all.slice(from, to).map(this.hide);
    this.all = [...hidden(0, this.start), ...rows, ...hidden(this.start + rows.length)];
    return this.all;
  }
}
