// Checks what a caller says about a stream and its connections.

import { asChoice, asCount, asFlag, asOptions, asString, isRecord, misuse } from '../arguments.js';
import type { Address, Definition } from './protocol.js';
import type { StreamAddress, StreamOptions } from './table.js';

const ALIASES = new Map(Object.entries({ number: 'f64', category: 'string', date: 'timestamp' }));

/** The column that was named, or else the only one that holds dates. */
export function timeColumnOf(columns: [string, string][], named: unknown, user: string): string {
  if (named !== undefined) return asString(named, 'timeColumn');
  const dates = columns.filter(([, dtype]) => /^(date|timestamp)/.test(dtype));
  if (dates.length !== 1) throw new TypeError(`${user} needs timeColumn, unless exactly one column holds dates`);
  return dates[0][0];
}

export function definitionOf(given: StreamOptions): Definition {
  const options = asOptions(given, ['columns', 'format', 'header', 'keepRows', 'keepMs', 'timeColumn']);
  const { keepRows, keepMs, timeColumn } = options;
  if (!isRecord(options.columns) || Object.keys(options.columns).length === 0) {
    throw misuse('columns', "an object of names and types, such as { price: 'number' }", options.columns);
  }
  const columns = Object.entries(options.columns).map(([name, type]): [string, string] => {
    const dtype = asString(type, `the type of "${name}"`);
    return [name, ALIASES.get(dtype) ?? dtype];
  });
  const format = asChoice(options.format, 'format', ['csv', 'ndjson', 'arrow', 'vectro']) ?? 'csv';
  const header = asFlag(options.header, 'header');
  if (header && format !== 'csv') throw new TypeError(`header is for CSV; ${format} names its columns itself`);
  if (keepRows !== undefined) asCount(keepRows, 'keepRows', 1);
  const names = columns.map(([name]) => name);
  asChoice(timeColumn, 'timeColumn', names);
  if (keepMs === undefined) return { columns, format, header, timing: undefined };
  const span = asCount(keepMs, 'keepMs', 1);
  return { columns, format, header, timing: { column: timeColumnOf(columns, timeColumn, 'keepMs'), span } };
}

/** The address, and its name for errors, which leaves out the parts of a URL that may hold a secret. */
export function addressOf(given: StreamAddress): [Address, name: string] {
  const { host, port, url } = asOptions(given as Record<string, unknown>, ['host', 'port', 'url']);
  if (url === undefined) {
    if (asCount(port, 'port', 1) > 0xffff) throw misuse('port', 'at most 65535', port);
    return [{ host: asString(host, 'host'), port: port as number }, `${host}:${port}`];
  }
  if (host !== undefined || port !== undefined) throw new TypeError('give either host and port, or url');
  const { protocol, href, host: server, pathname } = new URL(url as string);
  if (protocol !== 'ws:' && protocol !== 'wss:') throw misuse("the url's scheme", 'ws: or wss:', protocol);
  return [{ url: href }, `${protocol}//${server}${pathname}`];
}
