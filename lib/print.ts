// Tables as aligned text.

import { asCount, asOptions } from './arguments.js';
import type { Engine } from './engine.js';
import { Query } from './query.js';
import type { Table } from './table.js';
import { finish } from './values/pace.js';
import { Reader } from './values/reader.js';

export interface PrintOptions {
  /** Of more rows than this, the first and the last are shown. 20 by default, and `Infinity` for all. */
  maxRows?: number;
  /** Columns that do not fit in this many characters are left out. 120 by default. */
  maxWidth?: number;
}

const GAP = '  ';
const ELLIPSIS = '…';
const MAX_CELL_WIDTH = 40;

/** @internal */
export function print(engine: Engine, table: Table, options: PrintOptions | undefined): string {
  const { maxRows = 20, maxWidth = 120 } = asOptions(options, ['maxRows', 'maxWidth']);
  if (maxRows !== Infinity) asCount(maxRows, 'maxRows');
  if (maxWidth !== Infinity) asCount(maxWidth, 'maxWidth', 1);
  const { length, columnNames, schema } = table;
  const isCut = length > maxRows;
  const first = Math.ceil(maxRows / 2);
  const shown = isCut ? table.head(first).concat(table.tail(maxRows - first)) : table;
  const request = { action: { values: { display: true } }, query: Query.nodeOf(shown, engine, 'a table') };
  const values = finish(new Reader(engine.runSync(request)).toArrays(false)) as unknown[][];

  const texts = columnNames.map((name, at) => {
    const cells = values[at].map((value) => cellText(value, schema[name] === 'f32'));
    if (isCut) cells.splice(first, 0, ELLIPSIS);
    return [escaped(name), schema[name], ...cells];
  });
  // Long values are cut only when the table would not fit otherwise.
  const fits = texts.reduce((sum, cells) => sum + widest(cells) + GAP.length, -GAP.length) <= maxWidth;
  const cellWidth = fits ? Infinity : Math.max(MAX_CELL_WIDTH, Math.floor(maxWidth / texts.length) - GAP.length);

  const columns: string[][] = [];
  let used = -GAP.length;
  for (const [at, cells] of texts.entries()) {
    const isNumber = /^([iuf]\d|decimal)/.test(schema[columnNames[at]]);
    const column = aligned(isNumber ? cells : cells.map((cell) => shortened(cell, cellWidth)), isNumber);
    used += widthOf(column[0]) + GAP.length;
    if (used > maxWidth && at > 0) break;
    columns.push(column);
  }
  const lines = (columns[0] ?? []).map((_, line) =>
    columns
      .map((column) => column[line])
      .join(GAP)
      .trimEnd(),
  );
  const hidden = columnNames.slice(columns.length);
  const rest = hidden.length > 0 ? `; not shown: ${escaped(hidden.join(', '))}` : '';
  const footer = `${counted(length, 'row')}, ${counted(columnNames.length, 'column')}${rest}`;
  return [...lines, rest ? shortened(footer, Math.max(maxWidth, MAX_CELL_WIDTH)) : footer].join('\n');
}

function counted(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}

function cellText(value: unknown, isSingle: boolean): string {
  if (typeof value !== 'number' || Number.isInteger(value)) return escaped(String(value));
  // The last digits of a float are rounding noise.
  return String(Number(value.toPrecision(isSingle ? 7 : 15)));
}

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Data must not move a terminal's cursor or turn its text around. */
function escaped(text: string): string {
  return text.replace(
    // oxlint-disable-next-line no-control-regex
    /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (character) => ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Terminal cells: two for East Asian characters and emoji, and none for combining marks. */
function widthOf(text: string): number {
  if (/^[ -~…]*$/.test(text)) return text.length;
  const wide =
    /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{EPres}]/u;
  let width = 0;
  for (const character of text) width += /[\p{Mn}\p{Me}\p{Cf}]/u.test(character) ? 0 : wide.test(character) ? 2 : 1;
  return width;
}

function widest(cells: string[]): number {
  return cells.reduce((width, cell) => Math.max(width, widthOf(cell)), 0);
}

function shortened(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = '';
  for (const character of text) {
    if (widthOf(kept + character) >= width) break;
    kept += character;
  }
  return kept + ELLIPSIS;
}

/** Pads the cells to one width, with a rule under the name and the type. */
function aligned(cells: string[], toRight: boolean): string[] {
  const width = widest(cells);
  const padded = cells.map((cell) => {
    const padding = ' '.repeat(width - widthOf(cell));
    return toRight ? padding + cell : cell + padding;
  });
  return padded.toSpliced(2, 0, '─'.repeat(width));
}
