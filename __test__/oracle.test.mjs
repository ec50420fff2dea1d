// Generated queries agree with DuckDB. For a longer search: PILASTER_SEED=1000 PILASTER_CASES=5000 node THIS_FILE

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { compareWithDuckDb, describeFailure } from './oracle/check.mjs';
import { fluentCase } from './oracle/fluent-queries.mjs';
import { largeCase } from './oracle/large-queries.mjs';
import { sqlCase } from './oracle/sql-queries.mjs';
import { caseSeeds } from './support/random.mjs';

async function assertAgreement(makeCase, seeds) {
  const { failures, compared, refused } = await compareWithDuckDb(makeCase, seeds);
  const shortest = failures.toSorted((a, b) => a.query.text.length - b.query.text.length).slice(0, 3);
  assert(
    failures.length === 0,
    `${failures.length} of ${compared} queries disagree\n\n${shortest.map(describeFailure).join('\n\n')}`,
  );
  assert(refused.length <= compared / 5, `DuckDB refused ${refused.length} queries, such as: ${refused[0]}`);
}

test('fluent queries agree with DuckDB', () => assertAgreement(fluentCase, caseSeeds(20)));

test('SQL queries agree with DuckDB', () => assertAgreement(sqlCase, caseSeeds(30)));

test('queries on large tables agree with DuckDB', () => assertAgreement(largeCase, caseSeeds(3)));

// The SIMD level is chosen once per process.
if (!process.env.PILASTER_SIMD) {
  test('fluent queries agree with DuckDB at the baseline SIMD level', () => {
    const env = { ...process.env, PILASTER_SIMD: 'baseline', NODE_TEST_CONTEXT: undefined };
    const args = ['--test-reporter=tap', '--test-name-pattern=fluent', fileURLToPath(import.meta.url)];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { env, encoding: 'utf8' });
    assert.equal(status, 0, stdout + stderr);
    assert.match(stdout, /^# pass 1$/m);
  });
}
