import { asCount, asOptions, misuse } from '../arguments.js';
import { Context } from '../context.js';
import { checkProgress, checkSignal } from '../engine.js';
import { PilasterError } from '../errors.js';
import { SplitEngine } from '../split/engine.js';
import type { SplitTable } from '../split/table.js';
import { Table } from '../table.js';
import type { Row } from '../types.js';
import { importBatch, VECTOR_COLUMN, type VectorBatch } from './import.js';
import { asMetric, asVector, type Metric, nearest, SEARCH_OPTIONS, type SearchOptions, type Vector } from './search.js';

export interface VectorIndexOptions extends VectorBatch {
  /** The numbers in each vector. */
  dim: number;
  /** By default, `'cosine'`. */
  metric?: Metric;
}

/** A row's columns, its number in the index, and its similarity or, for `'l2'`, its distance. */
export type Match = Row & { row: number; score: number };

type Part = Table | SplitTable;

const MAX_DIMENSIONS = 65_536;
/** Larger parts are never copied again, since a search spends its time inside them and not between them. */
const MAX_MERGED_FLOATS = 2 ** 23;

/** Exact nearest-neighbour search over vectors and their columns. */
export class VectorIndex {
  readonly #host: Context | SplitEngine;
  readonly #local: Context;
  /** The rows in order. Adding makes a new part, and merges it only with small ones. */
  #parts: Part[] = [];
  /** No rows, with the types that hold every part's values. */
  #template: Table | undefined;
  #length = 0;
  #adding: Promise<unknown> = Promise.resolve();
  #isDisposed = false;

  private constructor(
    host: Context | SplitEngine,
    readonly dim: number,
    readonly metric: Metric,
  ) {
    this.#host = host;
    this.#local = host instanceof Context ? host : host.local;
  }

  /** An index with a copy of these vectors and columns. */
  static async create(host: Context | SplitEngine, options: VectorIndexOptions): Promise<VectorIndex> {
    if (!(host instanceof Context || host instanceof SplitEngine)) {
      throw misuse('the first argument', 'a Context or a SplitEngine', host);
    }
    const { dim, metric, ...batch } = asOptions(options, ['vectors', 'dim', 'metric', 'columns']);
    if (asCount(dim, 'dim', 1) > MAX_DIMENSIONS) throw misuse('dim', `at most ${MAX_DIMENSIONS}`, dim);
    const index = new VectorIndex(host, dim!, asMetric(metric));
    await index.#add(batch);
    return index;
  }

  get length(): number {
    return this.#length;
  }

  /** Appends all of the rows, or on an error none. Calls take effect in the order in which they are made. */
  async addAsync(batch: VectorBatch): Promise<void> {
    const given = asOptions(batch, ['vectors', 'columns']);
    const added = this.#adding.then(() => this.#add(given));
    this.#adding = added.catch(() => {});
    await added;
  }

  async #add(batch: Partial<VectorBatch>): Promise<void> {
    this.#check();
    const { dim, metric, length: start } = this;
    const fresh = await importBatch(Context.engineOf(this.#local), batch, { dim, metric, start });
    const scratch = new Set<Part>([fresh]);
    const hold = <T extends Part>(part: T) => (scratch.add(part), part);
    try {
      this.#checkNames(fresh);
      // Without rows, a column's type is unknown.
      const earlier = start > 0 ? this.#template! : fresh;
      if (start > 0 && fresh.length === 0) return;
      const template = hold(await this.#commonTypes(earlier, fresh));
      const isAlike = JSON.stringify(template.schema) === JSON.stringify(fresh.schema);
      const kept = this.#partsKept(fresh.length);
      const merged = this.#parts.slice(kept);
      const pieces: Table[] = [];
      for (const part of merged) {
        pieces.push(part instanceof Table ? part : hold(await this.#local.fromArrowAsync(await part.toArrowAsync())));
      }
      const whole = isAlike && pieces.length === 0 ? fresh : hold(await template.concat(pieces, fresh).collect());
      const parts: Part[] = [];
      if (whole.length > 0) {
        parts.push(this.#host instanceof Context ? whole : hold(await SplitEngine.adopt(this.#host, whole)));
      }
      this.#check();
      for (const old of [...merged, this.#template ?? []].flat()) scratch.add(old);
      for (const live of [...parts, template]) scratch.delete(live);
      this.#parts = [...this.#parts.slice(0, kept), ...parts];
      this.#template = template;
      this.#length += fresh.length;
    } finally {
      await Promise.all(Array.from(scratch, async (part) => await part.dispose()));
    }
  }

  async #commonTypes(earlier: Table, fresh: Table): Promise<Table> {
    try {
      return await earlier.head(0).concat(fresh.head(0)).collect();
    } catch (cause) {
      if ((cause as PilasterError).code !== 'TYPE') throw cause;
      const differing = earlier.columnNames.filter((name) => earlier.schema[name] !== fresh.schema[name]);
      const types = differing.map((name) => `"${name}" is ${earlier.schema[name]}, not ${fresh.schema[name]}`);
      throw new PilasterError('TYPE', `in this index, ${types.join(' and ')}; convert the new values`, { cause });
    }
  }

  #checkNames(fresh: Table): void {
    const namesOf = (table: Table) =>
      JSON.stringify(table.columnNames.filter((name) => name !== 'row' && name !== VECTOR_COLUMN).toSorted());
    const [given, expected] = [namesOf(fresh), namesOf(this.#template ?? fresh)];
    if (given === expected) return;
    throw new PilasterError('BAD_INPUT', `the index has the columns ${expected}, but the new rows have ${given}`);
  }

  /** How many parts stay as they are. Their sizes at least halve, so a row is copied a logarithmic number of times. */
  #partsKept(added: number): number {
    let kept = this.#parts.length;
    for (let rows = added; kept > 0; kept--) {
      const { length } = this.#parts[kept - 1];
      if (length >= 2 * rows || (rows + length) * this.dim > MAX_MERGED_FLOATS) break;
      rows += length;
    }
    return kept;
  }

  /** The `k` best rows, best first. Equal scores come in row order. */
  async searchAsync(query: Vector, options?: SearchOptions): Promise<Match[]> {
    const { k = 10, filter, params, signal, onProgress } = asOptions(options, SEARCH_OPTIONS);
    asCount(k, 'k');
    checkProgress(onProgress);
    checkSignal(signal);
    this.#check();
    const { metric } = this;
    const vector = asVector(query, this.dim, metric, 'the query').slice();
    const search = { k, filter, params, signal };
    const searches = this.#parts.map((part) =>
      part instanceof Table
        ? nearest(part, VECTOR_COLUMN, vector, metric, search).toRowsAsync({ signal })
        : part.vectorSearchAsync(VECTOR_COLUMN, vector, { ...search, metric }),
    );
    const [found] = await Promise.all([Promise.all(searches), this.#checkFilter(search)]);
    const sign = metric === 'l2' ? 1 : -1;
    onProgress?.(1);
    return (found.flat() as Match[]).toSorted((a, b) => sign * (a.score - b.score) || a.row - b.row).slice(0, k);
  }

  /** Each part is filtered alone, so an aggregate or a window would miss rows. `count` takes neither. */
  async #checkFilter({ filter, params }: SearchOptions): Promise<void> {
    const callsNothing = typeof filter === 'string' && !filter.includes('(');
    if (filter === undefined || callsNothing || this.#length === 0) return;
    try {
      await this.#template!.countAsync(filter, params);
    } catch (cause) {
      this.#check();
      await this.#template!.filter(filter, params).countAsync();
      const message = 'a search filter cannot hold an aggregate or a window; compute it first, and pass it in params';
      throw new PilasterError('UNSUPPORTED', message, { cause });
    }
  }

  #check(): void {
    if (this.#isDisposed) throw new PilasterError('DISPOSED', 'this index has been disposed of');
  }

  /** Frees the rows. On a Context that happens at once, without waiting for the promise. */
  async dispose(): Promise<void> {
    this.#isDisposed = true;
    this.#template?.dispose();
    await Promise.all(this.#parts.splice(0).map(async (part) => await part.dispose()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}
