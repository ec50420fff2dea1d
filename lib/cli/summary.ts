// A first look at a table that nothing is known about: its columns, then totals by one of them.

import { col, type ColumnSummary, count, type Table } from '../index.js';
import type { Session } from './session.js';
import { outputWidth, print } from './terminal.js';

const GROUPS_SHOWN = 10;
const MEASURES_SHOWN = 3;

const isNumber = ({ mean }: ColumnSummary) => mean !== null;

/** The column with the fewest values, preferring labels to numbers. One that never repeats makes no groups. */
function groupingColumn(columns: ColumnSummary[]): ColumnSummary | undefined {
  const repeating = columns.filter(
    ({ distinct, count: values }) => distinct !== null && distinct > 1 && distinct < values,
  );
  return repeating.toSorted((a, b) => Number(isNumber(a)) - Number(isNumber(b)) || a.distinct! - b.distinct!)[0];
}

/** Numbers that make sense to add up, which identifiers do not. */
function measures(columns: ColumnSummary[]): string[] {
  const names = columns.filter(isNumber).map(({ column }) => column);
  return names.filter((name) => !/(^|[\W_])(id|key|code|year)\d*$/i.test(name)).slice(0, MEASURES_SHOWN);
}

/** Printed as a table, a description keeps every row, and sheds columns and digits to fit a terminal. */
export async function showDescription(session: Session, description: Table<ColumnSummary>): Promise<void> {
  if (session.output.format !== 'table') return session.show(description);
  const brief = (value: number | null) =>
    value && Number(Math.abs(value) < 1e5 ? value.toPrecision(5) : value.toFixed());
  const rows = description.toRows().map(({ column, dtype, nulls, distinct, min, max, mean, stddev, median }) => {
    return {
      column,
      dtype,
      nulls,
      distinct,
      min,
      max,
      mean: brief(mean),
      stddev: brief(stddev),
      median: brief(median),
    };
  });
  print(session.ctx.tableFromRows(rows).toString({ maxRows: Infinity, maxWidth: outputWidth() }));
}

export async function summarise(session: Session, table: Table): Promise<void> {
  const description = table.describe();
  print(`${table.length.toLocaleString('en-US')} rows\n`);
  await showDescription(session, description);

  const columns = description.toRows();
  const key = groupingColumn(columns);
  if (!key) return print('\nNo column repeats its values, so there is nothing to group by.');
  const totals = measures(columns.filter((column) => column !== key)).flatMap((name) => [
    col(name).sum().round(2).alias(`sum(${name})`),
    col(name).mean().round(2).alias(`mean(${name})`),
  ]);
  const rows = 'count(*)';
  const groups = table.groupBy(col(key.column)).agg(count().alias(rows), ...totals);
  const largest = await session.watch((call) =>
    groups.sort(col(rows), { descending: true }).head(GROUPS_SHOWN).collect(call),
  );
  print(key.distinct! > GROUPS_SHOWN ? `\nThe ${GROUPS_SHOWN} largest groups\n` : '');
  await session.show(largest);
}
