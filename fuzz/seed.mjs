// Starts each target's corpus with well-formed inputs, and writes the words that mutations draw on.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

const at = (path) => new URL(path, import.meta.url);
const read = (path) => readFileSync(at(path), 'utf8');
const captures = (text, pattern) => Array.from(text.matchAll(pattern), ([, capture]) => capture);

const scripts = readdirSync(at('../__test__/sql')).map((name) => read(`../__test__/sql/${name}`));
const statements = captures(scripts.join('\n\n'), /^(?:query|statement).*\n([^]*?)(?=\n----|\n\n)/gm);
const functions = [...new Set(captures(read('../docs/functions.md'), /`(\w+)[(`]/g))];

// The sample table of the targets has the columns i, f, s, b, d, t, l and o.
const ARGUMENTS = ['i', 'f, 2', "s, 'a'", "s, 1, 'b'", "'day', t", 'd', 'l', "'abc', 2", '1.50, -1', 'b', ''];
const calls = functions.flatMap((name) => ARGUMENTS.map((list) => `${name}(${list})`));

// A reader's first byte chooses its options.
const withOptions = (texts) => texts.flatMap((text) => ['\0', '\x01', '\x02', '\x03'].map((choice) => choice + text));

const SEEDS = {
  csv: withOptions([
    read('../examples/orders.csv').slice(0, 400),
    '\uFEFFname;amount;day\r\n"a ""b""\nc";1.234,50;31.01.2024\r\nd;-7,5;01.02.2024\r\n',
    'Report\n\nid\tat\tok\n007\t2024-01-31 10:00:00+01:00\ttrue\n8\tNA\tFALSE\nTotal\t\t\n',
    'sep=|\na|b\n$1,200.00|12%\n(3)|1e400\n9223372036854775808|\n',
  ]),
  json: withOptions([
    '[{"a":1,"b":"x\\u00e9\\ud83d\\ude00","c":[1,2.5,null]},{"a":-1e3,"d":{"e":true}}]',
    '{"t":"2024-01-31T10:00:00Z","n":18446744073709551615}\n{"t":null,"l":[[1],[]],"o":{"p":[{"q":1}]}}\n',
  ]),
  expression: [...calls, "i > 1 && !b || s == 'a' ? f ** 2 % 3 : -o.x", 'd < date("2024-03-01") !== isMissing(`l`)'],
  sql: [
    ...statements.map((text) => text.replace(/\ba\b/g, 'i').replace(/\bc\b/g, 'f')),
    ...calls.map((call) => `SELECT ${call} FROM t`),
    'CREATE PROPERTY GRAPH g VERTEX TABLES (v KEY (i) LABEL w PROPERTIES (s, f + 1 AS n))',
    'FROM GRAPH_TABLE (g MATCH (x:v WHERE x.i > 0)-[k:e]-(y), (y)<-[IS e]-(x) WHERE k.f < 2 COLUMNS (x.s, y.i))',
    'FROM GRAPH_TABLE (g MATCH p = ALL SHORTEST TRAIL (x)-[k]->{1,3}(y) COLUMNS (path_length(p), vertices(p)))',
    'FROM pagerank(g, v, e, damping := 0.5), shortest_distance(g, v, e, source := 1, weight := f)',
  ],
};

const words = new Set([...functions, ...captures(statements.join(' '), /(\b[A-Z_]{2,}\b)/g)]);
for (const extreme of ['9223372036854775807', '2147483648', '1e308', 'NULL', '9999-12-31', '0000']) words.add(extreme);

for (const [target, seeds] of Object.entries(SEEDS)) {
  mkdirSync(at(`corpus/${target}`), { recursive: true });
  seeds.forEach((seed, index) => writeFileSync(at(`corpus/${target}/seed-${index}`), seed));
}
writeFileSync(at('corpus/words'), Array.from(words, (word) => `"${word}"\n`).join(''));
