// One engine's process: `worker.mjs ENGINE SUITE OPTIONS`. It measures each query that its parent names.

import { SUITES } from '../suites/index.mjs';

const [name, suite, json] = process.argv.slice(2);
const options = JSON.parse(json);
const queries = SUITES[suite].queries(options);
const engine = import(`../engines/${name}.mjs`).then(({ open }) => open(options));

process.on('message', async (request) => {
  try {
    const query = queries.find((candidate) => candidate.name === request.query);
    process.send(await (await engine).measure(query, request));
  } catch (error) {
    process.send({ error: error.message });
  }
});
process.on('disconnect', () => process.exit());
