// Compiled, never run: it checks that row types follow queries.

import { type AsyncTable, col, Context, type Query, type Table } from 'pilaster';

type Same<A, B> = [A, B] extends [B, A] ? true : false;
declare function expectRows<Expected>(): <R extends object>(query: Query<R>, same: Same<R, Expected>) => void;

const ctx = new Context();
const sales = ctx.table({ region: ['EU'], price: new Float64Array(1), size: { codes: [0], labels: ['S'] } });
type Sale = { region: string; price: number; size: string };

expectRows<Sale>()(sales.filter(col('price').gt(1)).sort('-price').head(1), true);
expectRows<{ price: number }>()(sales.select('price'), true);
expectRows<{ size: string }>()(sales.drop('price', 'region'), true);
expectRows<Sale & { gross: unknown }>()(sales.derive('gross', 'price * 1.2'), true);
expectRows<{ region: string; n: unknown }>()(sales.groupBy('region').agg({ n: 'count()' }), true);
expectRows<{ id: number }>()(ctx.tableFromRows([{ id: 1 }]), true);
expectRows<Sale>()(await ctx.readCsv<Sale>('sales.csv'), true);

export const price: number | undefined = sales.col('price').get(0);
export const shared: AsyncTable<Sale> = sales;
export const any: Table = await sales.groupBy(col('price').round()).aggAsync({ n: 'count()' });
export const joined: Query = ctx.sql('FROM s', {}, { tables: { s: sales } }).join(sales, { on: 'region' });
export const untyped: Query = ctx.scanCsv('a.csv').select('a', 'b + 1').groupBy('a').agg(col('b').sum());
export const loose: Table = sales;

// @ts-expect-error: no such column
sales.col('prise');
// @ts-expect-error: no such option
sales.sort('price', { decending: true });
