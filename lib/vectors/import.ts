// Checks a batch of vectors and their columns, and makes a table of them.

import { isRecord, misuse, tagOf } from '../arguments.js';
import type { Engine } from '../engine.js';
import { PilasterError } from '../errors.js';
import type { Table } from '../table.js';
import type { ColumnInput } from '../types.js';
import { importColumns } from '../values/import.js';
import { Outbox } from '../values/outbox.js';
import { finishAsync, type Work } from '../values/pace.js';
import type { Request } from '../wire.js';
import { asVector, type Metric, type Vector } from './search.js';

export interface VectorBatch {
  /** One array for each row, or all the rows in one flat Float32Array. */
  vectors: Float32Array | readonly Vector[];
  /** Values to filter by and to return, one for each row. */
  columns?: Readonly<Record<string, ColumnInput>>;
}

interface Shape {
  dim: number;
  metric: Metric;
  /** The number of the batch's first row. */
  start: number;
}

/** @internal */
export const VECTOR_COLUMN = 'vector';

const WINDOW_FLOATS = 65_536;

/** @internal */
export async function importBatch(engine: Engine, batch: Partial<VectorBatch>, shape: Shape): Promise<Table> {
  const outbox = new Outbox(engine);
  try {
    return engine.tableOf(await engine.run(await finishAsync(encode(batch, shape, outbox), undefined)));
  } finally {
    outbox.close();
  }
}

function* encode({ vectors, columns = {} }: Partial<VectorBatch>, shape: Shape, outbox: Outbox): Work<Request> {
  const { dim, metric, start } = shape;
  const flat = tagOf(vectors) === 'Float32Array' ? (vectors as Float32Array) : undefined;
  if (!flat && !Array.isArray(vectors)) throw misuse('vectors', 'an array of vectors or a Float32Array', vectors);
  if (!isRecord(columns as unknown)) throw misuse('columns', 'an object of arrays', columns);
  const taken = ['row', 'score', VECTOR_COLUMN].find((name) => Object.hasOwn(columns, name));
  if (taken) throw new PilasterError('BAD_INPUT', `the index uses the name "${taken}" itself; rename that column`);

  const length = flat ? Math.ceil(flat.length / dim) : vectors!.length;
  const floats = outbox.open();
  const windowRows = Math.min(length, Math.ceil(WINDOW_FLOATS / dim));
  const window = new Float32Array(windowRows * dim);
  for (let first = 0; first < length; first += windowRows) {
    const end = Math.min(length, first + windowRows);
    for (let row = first; row < end; row++) {
      const given = flat ? flat.subarray(row * dim, (row + 1) * dim) : vectors![row];
      window.set(asVector(given, dim, metric, `the vector of row ${row}`), (row - first) * dim);
    }
    outbox.append(floats, window.subarray(0, (end - first) * dim), 4 * length * dim);
    yield;
  }

  const row = Uint32Array.from({ length }, (_, index) => start + index);
  const request = yield* importColumns({ ...columns, row }, outbox, {});
  const { import: table } = request.action as { import: { columns: object[] } };
  table.columns.push([VECTOR_COLUMN, { values: { vectors: { size: dim, floats } } }]);
  return request;
}
