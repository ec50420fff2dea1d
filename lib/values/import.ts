// Requests that make a table from columns or from rows.

import { asFlag, asNames, asString, isRecord, misuse, tagOf } from '../arguments.js';
import { PilasterError } from '../errors.js';
import type { TableOptions } from '../types.js';
import type { Request } from '../wire.js';
import { ColumnEncoder, FieldsEncoder, Misfit } from './encoder.js';
import type { Outbox } from './outbox.js';
import type { Work } from './pace.js';
import { ARRAYS } from './packet.js';
import { TextList } from './text-encoder.js';

export const TABLE_OPTIONS = ['type', 'dates', 'nanAsNull'];

const CHUNK_ROWS = 16_384;
const SINGLE_ROWS = 16;

const DTYPES = new Map(Object.entries(ARRAYS).map(([dtype, Type]) => [Type.name, dtype])).set(
  'Uint8ClampedArray',
  'u8',
);

/** The dtype that the `type` option asks floats to be stored in. */
export function floatType(type: unknown): 'f32' | 'f64' | undefined {
  const name = typeof type === 'function' ? type.name : undefined;
  if (name === 'Float32Array') return 'f32';
  if (name === 'Float64Array') return 'f64';
  if (type !== undefined) throw misuse('type', 'Float32Array or Float64Array', type);
  return undefined;
}

function request(length: number, columns: object[], outbox: Outbox, options: TableOptions): Request {
  const floats = floatType(options.type);
  const dates = asNames(options.dates ?? [], 'each of dates');
  const nanAsNull = asFlag(options.nanAsNull, 'nanAsNull');
  return { action: { import: { length, columns, floats, dates, nanAsNull } }, ...outbox.contents };
}

export function* importRows(input: unknown, outbox: Outbox, options: TableOptions): Work<Request> {
  if (typeof input !== 'object' || input === null || !(Symbol.iterator in input)) {
    throw misuse('rows', 'an array of objects', input);
  }
  const rows: unknown[] = Array.isArray(input) ? input : Array.from(input as Iterable<unknown>);
  const { length } = rows;
  const fields = new FieldsEncoder({ outbox, path: '', expectedRows: length, nesting: 0 });
  for (let start = 0; start < length; start += CHUNK_ROWS) {
    const end = Math.min(length, start + CHUNK_ROWS);
    for (let row = start; row < end;) {
      const unlike = fields.setAlike(rows, row, end);
      // Rows whose keys keep changing would make each attempt a waste.
      row = Math.min(end, unlike + (unlike - row < SINGLE_ROWS ? SINGLE_ROWS : 0));
      setRows(fields, rows, unlike, row);
    }
    yield;
  }
  return request(length, fields.finish(length), outbox, options);
}

function setRows(fields: FieldsEncoder, rows: unknown[], start: number, end: number): void {
  let row = start;
  try {
    for (; row < end; row++) {
      const object = rows[row];
      if (typeof object !== 'object' || object === null || Array.isArray(object)) {
        throw misuse(`row ${row}`, 'an object', object);
      }
      const hasKeys = fields.set(row, object as Record<string, unknown>);
      // A Map or a Promise shows no keys, and would pass for a row of nulls.
      if (!hasKeys && !isRecord(object)) throw misuse(`row ${row}`, 'an object', object);
    }
  } catch (error) {
    throw error instanceof Misfit ? error.at(row) : error;
  }
}

export function* importColumns(input: unknown, outbox: Outbox, options: TableOptions): Work<Request> {
  if (!isRecord(input)) throw misuse('columns', 'an object of arrays (tableFromRows takes rows)', input);
  const columns: object[] = [];
  let first: { name: string; length: number } | undefined;
  for (const [name, values] of Object.entries(input)) {
    const { length, column } = yield* encodeColumn(name, values, outbox);
    first ??= { name, length };
    if (length !== first.length) {
      const lengths = `column "${name}" has ${length} values, but "${first.name}" has ${first.length}`;
      throw new PilasterError('BAD_INPUT', `${lengths}; all columns must be equally long`);
    }
    columns.push([name, column]);
  }
  return request(first?.length ?? 0, columns, outbox, options);
}

function typed(values: unknown, outbox: Outbox): { dtype: string; buffer: number } | undefined {
  const dtype = DTYPES.get(tagOf(values));
  return dtype === undefined ? undefined : { dtype, buffer: outbox.end(values as ArrayBufferView) };
}

function* encodeColumn(name: string, input: unknown, outbox: Outbox): Work<{ length: number; column: object }> {
  if (Array.isArray(input)) {
    const { length } = input;
    const encoder = new ColumnEncoder(name, { outbox, path: name, expectedRows: length, nesting: 0 });
    for (let start = 0; start < length; start += CHUNK_ROWS) {
      encoder.setMany(start, input, start, Math.min(length, start + CHUNK_ROWS));
      yield;
    }
    return { length, column: encoder.finish(length) };
  }
  const { values, codes, labels, validity } = isRecord(input) ? input : { values: input };
  const nulls = validity ? outbox.end(Uint8Array.from(validity as Uint8Array, (valid) => Number(!valid))) : undefined;
  // As floats, codes that are not whole numbers stay visible to the engine's check.
  const array = Array.isArray(codes)
    ? Float64Array.from(codes, (code: number | null) => code ?? -1)
    : (codes ?? values);
  const slots = typed(array, outbox);
  if (!slots || (codes !== undefined && !Array.isArray(labels))) {
    throw misuse(`column "${name}"`, 'an array, a typed array or { codes, labels }', input);
  }
  const { length } = array as ArrayLike<unknown>;
  if (codes === undefined) return { length, column: { nulls, values: { typed: slots } } };
  const list = new TextList(outbox);
  for (const label of labels as unknown[]) list.push(asString(label, `each label of column "${name}"`));
  return { length, column: { nulls, values: { coded: { codes: slots, labels: list.finish() } } } };
}
