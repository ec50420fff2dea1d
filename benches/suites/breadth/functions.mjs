// A query for each call of a scalar function, and three for each call of an aggregate.

import { createRequire } from 'node:module';
import { Context } from '../../../index.mjs';
import { OPERAND_TYPES, operandsSql } from '../../datasets/operands.mjs';
import { callsOf } from './calls.mjs';

/** These depend on the order of rows, on ties or on a hash function, so only their number can be compared. */
const UNSETTLED = /^(first|last|anyValue|mode|approxDistinct)\b/;

/** Reduces a column to one value. Every row must be computed for it, and it adds little work. */
function reduction(value, dtype) {
  if (dtype === 'bool') return `sum(${value}::INTEGER)`;
  if (dtype === 'string') return `sum(strlen(${value}))`;
  if (dtype === 'binary') return `sum(octet_length(${value}))`;
  if (dtype === 'list') return `sum(len(${value}))`;
  return /^([iuf]\d|decimal)/.test(dtype) ? `sum(${value})` : `epoch(max(${value}))`;
}

function scalarQueries(name, dtype) {
  const reduced = (call) =>
    dtype === 'bool' ? `count(*) AS v FROM operands WHERE ${call}` : `${reduction(call, dtype)} AS v FROM operands`;
  return { [name]: (call) => `SELECT ${reduced(call)}` };
}

function aggregateQueries(name, dtype) {
  const total = UNSETTLED.test(name) ? 'count(v)' : reduction('v', dtype);
  const by = (groups) => (call) => `SELECT ${total} AS v FROM (SELECT ${call} AS v FROM operands ${groups})`;
  return { [`${name}.all`]: by(''), [`${name}.few`]: by('GROUP BY few'), [`${name}.many`]: by('GROUP BY many') };
}

export function functionRows({ n }) {
  const addon = createRequire(import.meta.url)(`../../../pilaster.${process.platform}-${process.arch}.node`);
  const ctx = new Context({ threads: 1 });
  ctx.executeSync(`CREATE TABLE operands (${OPERAND_TYPES})`);
  const records = JSON.parse(addon.functions()).filter(({ group }) => group !== 'Windows');
  const inputs = { 'operands.parquet': [operandsSql(n), 'FORMAT parquet'] };
  const data = { tables: ['operands'], inputs, oneRow: true };
  return records.flatMap((record) =>
    callsOf(record).flatMap(({ name, ours, theirs }) => {
      const dtype = ctx.sql(`SELECT ${ours} AS v FROM operands`).schema.v;
      const queries = (record.group === 'Aggregates' ? aggregateQueries : scalarQueries)(name, dtype);
      const row = ([label, query]) => ({ ...data, name: label, sql: query(ours), duckdbSql: query(theirs) });
      return Object.entries(queries).map(row);
    }),
  );
}
