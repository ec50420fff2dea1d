// Strings on their way into the engine, for crates/engine/src/values/strings.rs.

import { encodeText } from '../platform.js';
import { type Outbox, Spool, WINDOW_ROWS } from './outbox.js';

/** Up to this many labels, a Map is cheaper than sending each string. Beyond it the engine looks for repeats. */
const MAX_LABELS = 4096;
/** Runs stay small enough that the pieces of one die young. */
const RUN_CHARACTERS = 100_000;

/** A sequence of strings. Joining a run and encoding it at once costs far less than encoding each. */
export class TextList {
  length = 0;
  /** In UTF-16 units. */
  readonly #lengths: Spool<Uint32Array>;
  readonly #bytes: number;
  readonly #runs: [bytes: number, values: number][] = [];
  /** The values from number `#first` on, joined. A run never spans two windows of lengths. */
  #run = '';
  #first = 0;

  constructor(readonly outbox: Outbox) {
    this.#lengths = new Spool(outbox, Uint32Array, 0);
    this.#bytes = outbox.open();
  }

  push(value: string): void {
    if (this.#run.length + value.length > RUN_CHARACTERS || (this.length % WINDOW_ROWS === 0 && this.length > 0)) {
      this.outbox.append(this.#bytes, this.#endRun());
    }
    const at = this.#lengths.at(this.length++);
    this.#lengths.window[at] = value.length;
    this.#run += value;
  }

  /** Pushes `values[from]`, a string, and those after it that fit in the run. Gives the position after the last. */
  pushMany(values: readonly unknown[], from: number, to: number): number {
    this.push(values[from] as string);
    const shift = this.#lengths.at(this.length - 1) - from;
    const lengths = this.#lengths.window;
    const end = Math.min(to, lengths.length - shift);
    let run = this.#run;
    let at = from + 1;
    for (; at < end; at++) {
      const value = values[at];
      if (typeof value !== 'string' || run.length + value.length > RUN_CHARACTERS) break;
      lengths[at + shift] = value.length;
      run += value;
    }
    this.#run = run;
    this.length += at - from - 1;
    return at;
  }

  #endRun(): Uint8Array {
    let bytes = encodeText(this.#run);
    if (bytes.length !== this.#run.length && /[\ud800-\udfff]/.test(this.#run)) bytes = encodeText(this.#mended());
    this.#runs.push([bytes.length, this.length - this.#first]);
    this.#run = '';
    this.#first = this.length;
    return bytes;
  }

  /** The run without lone surrogates, which could pair up with those of a neighbouring value. */
  #mended(): string {
    let mended = '';
    for (let value = this.#first, start = 0; value < this.length; value++) {
      const end = start + this.#lengths.window[this.#lengths.at(value)];
      mended += this.#run.slice(start, end).toWellFormed();
      start = end;
    }
    return mended;
  }

  finish(): object {
    const bytes = this.outbox.end(this.#endRun(), this.#bytes);
    return { bytes, runs: this.#runs, lengths: this.#lengths.finish(this.length) };
  }
}

/** A column of strings. Its first rows are codes into its first values; once labels are many, each row is a value. */
export class TextEncoder {
  readonly #codes: Spool<Uint16Array>;
  readonly #values: TextList;
  #labels: Map<string, number> | undefined = new Map();
  #codedRows = 0;

  constructor(outbox: Outbox, expectedRows: number) {
    this.#codes = new Spool(outbox, Uint16Array, expectedRows);
    this.#values = new TextList(outbox);
  }

  /** Rows are set in rising order, and may be skipped. */
  set(row: number, value: string): void {
    if (this.#labels === undefined) {
      this.#padTo(row);
      this.#values.push(value);
      return;
    }
    const code = this.#labels.get(value) ?? this.#addLabel(this.#labels, row, value);
    const at = this.#codes.at(row);
    this.#codes.window[at] = code;
  }

  /** Sets rows from `row` on to some of the strings that start at `values[from]`. Gives the position after the last. */
  setMany(row: number, values: readonly unknown[], from: number, to: number): number {
    const labels = this.#labels;
    if (labels === undefined) {
      this.#padTo(row);
      return this.#values.pushMany(values, from, to);
    }
    const shift = this.#codes.at(row) - from;
    const codes = this.#codes.window;
    const end = Math.min(to, codes.length - shift);
    let at = from;
    for (; at < end; at++) {
      const code = labels.get(values[at] as string);
      if (code === undefined) break;
      codes[at + shift] = code;
    }
    return at;
  }

  #addLabel(labels: Map<string, number>, row: number, value: string): number {
    this.#values.push(value);
    labels.set(value, labels.size);
    if (labels.size === MAX_LABELS) [this.#labels, this.#codedRows] = [undefined, row + 1];
    return labels.size - 1;
  }

  #padTo(row: number): void {
    while (this.#codedRows + this.#values.length - MAX_LABELS < row) this.#values.push('');
  }

  finish(length: number): object {
    if (this.#labels) {
      return { coded: { codes: { dtype: 'u16', buffer: this.#codes.finish(length) }, labels: this.#values.finish() } };
    }
    this.#padTo(length);
    return { text: { codes: this.#codes.finish(this.#codedRows), labels: MAX_LABELS, values: this.#values.finish() } };
  }
}
