// nodejs-polars, with plain text and with Categoricals, in memory and streaming.

import pl from 'nodejs-polars';
import { dataPath } from '../datasets/index.mjs';
import { answerOfObjects, WHOLE_ROWS } from '../harness/answers.mjs';
import { measureBest } from '../harness/measure.mjs';
import { hasRepetitiveText, REPETITIVE } from './repetitive.mjs';

/** Polars cannot compute the score of text, so its large results are checked by `count` and `size` alone. */
function answerOf(frame) {
  const columns = Object.entries(frame.schema).map(([name, { variant }]) => {
    const column = pl.col(name);
    if (variant === 'String' || variant === 'Categorical') return { value: column.cast(pl.String), isText: true };
    return {
      value: (variant.startsWith('Date') ? column.cast(pl.Datetime('ms')).cast(pl.Int64) : column).cast(pl.Float64),
    };
  });
  if (frame.height <= WHOLE_ROWS)
    return answerOfObjects(frame.select(...columns.map(({ value }) => value)).toRecords());
  const sums = ({ value, isText }) => {
    const size = isText ? value.str.lengths().cast(pl.Float64) : value.abs();
    return frame.select(value.count().alias('count'), size.sum().alias('size')).toRecords()[0];
  };
  return { length: frame.height, columns: columns.map(sums) };
}

/** `retype` runs outside the timer, before the check. */
const form = (run, retype = (frame) => frame) => ({ run, answer: (frame) => answerOf(retype(frame)) });

export function open(options) {
  const [plain, coded] = [{}, {}];

  function load(table) {
    const frame = pl.readParquet(dataPath(options.scale, `${table}.parquet`));
    const decimals = frame.columns.filter((name) => frame.schema[name].variant === 'Decimal');
    const cast = (source, names, type) => names.reduce((all, name) => all.withColumn(pl.col(name).cast(type)), source);
    plain[table] = cast(frame, decimals, pl.Float64).rechunk();
    coded[table] = cast(plain[table], REPETITIVE[table] ?? [], pl.Categorical);
  }

  function lazyForms(query) {
    const collecting = (frames, engine) =>
      form(() => {
        const tables = Object.fromEntries(query.tables.map((table) => [table, frames[table].lazy()]));
        return query.lazy(tables, pl).collectSync({ engine });
      });
    const withCategoricals = hasRepetitiveText(query)
      ? { categorical: collecting(coded, 'in-memory'), 'categorical, streaming': collecting(coded, 'streaming') }
      : {};
    return { plain: collecting(plain, 'in-memory'), streaming: collecting(plain, 'streaming'), ...withCategoricals };
  }

  return {
    measure(query, { rival }) {
      for (const table of query.tables ?? []) if (!plain[table]) load(table);
      const forms = query.forms?.polars({ pl, plain, coded, form }) ?? lazyForms(query);
      return measureBest(forms, { runs: options.runs, rival });
    },
  };
}
