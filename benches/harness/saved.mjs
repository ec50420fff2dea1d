// Each query's last measurements, kept beside the data so that one engine can be rerun alone.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { dataPath } from '../datasets/index.mjs';

function pathOf({ scale, seed }, suite, query, engine) {
  return dataPath(scale, `saved/${suite}-${query}-${engine}${seed ? `-params${seed}` : ''}`);
}

export function save(measurement, ...key) {
  const path = pathOf(...key);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, serialize(measurement));
}

export function lastSaved(...key) {
  const path = pathOf(...key);
  return existsSync(path) ? { ...deserialize(readFileSync(path)), saved: true } : undefined;
}
