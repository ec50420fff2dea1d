// Calls of every aggregate on the columns of the typed table that suit it.

import { VALUE_COLUMNS } from './typed-table.mjs';

const NUMBERS = ['tiny', 'byte', 'small', 'wide', 'big', 'single', 'real', 'money'];
const each = (columns, ...forms) => forms.flatMap((form) => columns.map((column) => form.replaceAll('#', column)));

export const AGGREGATE_CALLS = {
  counts: ['count(*)', ...each(VALUE_COLUMNS, 'count(#)', 'count(DISTINCT #)')],
  sums: [...each([...NUMBERS, 'flag', 'huge', 'odd', 'vast'], 'sum(#)'), 'product(1 + real / 1e4)'],
  means: each([...NUMBERS, 'huge', 'odd', 'vast'], 'avg(#)'),
  extremes: [...each([...VALUE_COLUMNS, '[small, tiny]'], 'min(#)', 'max(#)'), 'bool_and(flag)', 'bool_or(small > 18)'],
  ends: each(['flag', 'small', 'odd', 'vast', 'word', 'label', '[word]'], 'first(#)', 'last(#)', 'any_value(#)'),
  choices: each(['small', 'odd', 'vast', 'word', 'label', 'stamp'], 'arg_min(id, #)', 'arg_max(label, #)'),
  moments: [
    ...each(['small', 'real', 'money'], 'stddev(#)', 'stddev_pop(#)', 'variance(#)', 'var_pop(#)'),
    ...each(['tiny', 'real'], 'corr(#, small)', 'covar_samp(#, small)', 'covar_pop(single, #)'),
  ],
  quantiles: [
    ...each(['tiny', 'wide', 'big', 'huge', 'single', 'real', 'money', 'dated', 'stamp', 'label'], 'median(#)'),
    ...each(['small', 'real'], 'quantile_cont(#, 0.9)', 'quantile_cont(#, [1, 0.25, 0, 0.5])'),
    ...each(['small', 'odd', 'vast', 'word', 'dated'], 'quantile_disc(#, 0.3)', 'quantile_disc(#, [0.5, 0, 1])'),
  ],
  collections: [...each(['small', 'word'], 'list(#)', 'string_agg(#)'), "string_agg(label, ' | ')"],
};
