// Tab completion: dot commands, file names inside quotes, and otherwise keywords, tables and their columns.

import { readdirSync } from 'node:fs';
import type { Context } from '../index.js';

const KEYWORDS =
  `all analyze and anti as asc between by case cast copy create cross cube delete desc describe distinct drop
  else end except exclude exists explain false filter from full group having ilike in inner insert intersect interval into
  is join left like limit not null nulls offset on or order over partition qualify read_csv read_json read_parquet
  recursive replace right rollup select semi set show table tables then true union update using values view when where with`.split(
    /\s+/,
  );

type Completion = [candidates: string[], typed: string];

export const quoted = (name: string) => `"${name.replaceAll('"', '""')}"`;

/** What cannot be listed, such as a missing folder or a view whose table is gone, offers nothing. */
function orNothing(list: () => string[]): string[] {
  try {
    return list();
  } catch {
    return [];
  }
}

function paths(typed: string): string[] {
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const entries = () => readdirSync(folder || '.', { withFileTypes: true });
  return orNothing(() => entries().map((entry) => folder + entry.name + (entry.isDirectory() ? '/' : "'")));
}

function words(ctx: Context, typed: string): string[] {
  const tables = ctx.tableNames;
  const columns = tables.flatMap((table) => orNothing(() => ctx.sql(`SELECT * FROM ${quoted(table)}`).columnNames));
  const keywords = /[A-Z]/.test(typed) ? KEYWORDS.map((keyword) => keyword.toUpperCase()) : KEYWORDS;
  return [...tables, ...columns, ...(typed ? keywords : [])].filter((word) => /^[\p{L}\w]+$/u.test(word));
}

export function complete(ctx: Context, commands: string[], line: string): Completion {
  const among = (typed: string, candidates: string[]): Completion => [
    [...new Set(candidates)].filter((candidate) => candidate.startsWith(typed)).toSorted(),
    typed,
  ];
  if (/^\.\w*$/.test(line)) return among(line, commands);
  const quotedParts = line.split("'");
  if (quotedParts.length % 2 === 0) return among(quotedParts.at(-1)!, paths(quotedParts.at(-1)!));
  const word = /[\p{L}\w]*$/u.exec(line)![0];
  return among(word, words(ctx, word));
}
