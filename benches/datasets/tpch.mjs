// TPC-H's tables, from the Rust generator in ../tpch, retyped by DuckDB so that decimals and dates stay what they are.

import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const TPCH_TABLES = ['region', 'nation', 'supplier', 'customer', 'part', 'partsupp', 'orders', 'lineitem'];

function typeOf(column) {
  if (/(key|_size|availqty|linenumber|shippriority)$/.test(column)) return 'INTEGER';
  if (/(price|acctbal|supplycost|quantity|discount|tax)$/.test(column)) return 'DECIMAL(15, 2)';
  return column.endsWith('date') ? 'DATE' : 'VARCHAR';
}

export async function tpch(db, scale) {
  const manifest = fileURLToPath(new URL('../tpch/Cargo.toml', import.meta.url));
  const cargo = ['run', '--quiet', '--release', '--manifest-path', manifest, '--', String(scale), db.path('')];
  execFileSync('cargo', cargo, { stdio: 'inherit' });
  for (const table of TPCH_TABLES) {
    const source = `read_csv('${db.path(`${table}.csv`)}', all_varchar = true, header = true, delim = ',', quote = '"')`;
    const columns = (await db.rows(`DESCRIBE FROM ${source}`)).map(([name]) => `${name}::${typeOf(name)} AS ${name}`);
    await db.run(`CREATE VIEW ${table} AS SELECT ${columns} FROM ${source}`);
    await db.save(table, ['parquet']);
    rmSync(db.path(`${table}.csv`));
  }
}
