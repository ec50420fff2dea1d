// Skewed directed graphs with communities, without loops or parallel edges.
//
// A vertex's degree falls with the square root of its rank, so the largest of a million has about a thousand times the
// mean. Half of the edges stay within a community of a thousand vertices. Neither keys nor rows follow rank.

async function generate(db, prefix, vertices) {
  const communities = Math.ceil(vertices / 1000);
  const skewed = (stream, count) => `floor(${count} * (measure(i, ${stream}) / 100) ** 2)::INTEGER`;
  await db.run(`CREATE TABLE ${prefix}vertex AS SELECT i::INTEGER AS id FROM range(${vertices}) t(i);
    CREATE OR REPLACE TABLE ranked AS SELECT id, row_number() OVER (ORDER BY bits(id, 57)) - 1 AS rank FROM ${prefix}vertex;
    CREATE TABLE ${prefix}edge AS
    WITH drawn AS (
      SELECT i, ${skewed(58, vertices)} AS a, CASE WHEN below(i, 59, 2) = 0 THEN ${skewed(60, vertices)}
        ELSE ${skewed(60, Math.floor(vertices / communities))} * ${communities} + a % ${communities} END AS b
      FROM range(${vertices * 11}) t(i)),
    simple AS (SELECT a, b, min(i) AS i FROM drawn WHERE a <> b GROUP BY ALL)
    SELECT x.id AS src, y.id AS dst, 1 + below(i, 61, 100) AS weight
    FROM simple JOIN ranked x ON x.rank = a JOIN ranked y ON y.rank = b ORDER BY i LIMIT ${vertices * 10}`);
  for (const table of ['vertex', 'edge']) await db.save(prefix + table, ['parquet']);
}

export const GRAPH_TABLES = ['vertex', 'edge', 'small_vertex', 'small_edge'];

export async function graph(db, scale) {
  await generate(db, '', Math.max(1000, Math.round(1e6 * scale)));
  await generate(db, 'small_', Math.max(1000, Math.round(1e5 * scale)));
}
