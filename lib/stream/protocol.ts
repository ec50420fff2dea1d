// What the two sides of a stream say to each other, and to their engines (`Step` in `crates/engine/src/live`).

import { checked, type Engine } from '../engine.js';
import { addon, type Handle, type Reply } from '../platform.js';
import type { Parcel } from '../split/protocol.js';
import { Message, type QueryNode } from '../wire.js';

export interface Timing {
  column: string;
  span: number;
}

export interface Definition {
  columns: [name: string, dtype: string][];
  format: string;
  header: boolean;
  timing: Timing | undefined;
}

export interface Problem {
  code: 'BAD_LINE' | 'BAD_HEADER' | 'BAD_FRAME' | 'CONNECTION';
  message: string;
}

export interface Rejects {
  badLines: number;
  problems: Problem[];
  isBroken: boolean;
}

export interface Times {
  first: number;
  last: number;
  newest: number | null;
}

/** Whole records or frames, if the bytes completed any. */
export interface Piece {
  parcel: Parcel | undefined;
  fields: object | null;
  rejects: Rejects;
}

/** A piece that waits in a worker's store. */
export interface Decoded {
  piece: number;
  rows: number;
  times: Times | null;
  rejects: Rejects;
}

/** What became of some bytes. */
export interface Arrival {
  bytes: number;
  rejects: Rejects;
  decoded: Decoded | undefined;
}

export interface Publication {
  pieces: [piece: number, firstRow: number][];
  fromRow: number;
  fromTime: number | undefined;
}

/** Asks a worker for a window's states over its new rows, or over all of them. */
export interface Watch {
  stream: number;
  timing: Timing;
  whole: boolean;
  json: string;
}

export type Watched = Parcel & { runs: [firstRow: number, Times][] };

export type Address = { host: string; port: number } | { url: string };

/** A request's buffers, and what an Outbox has staged of them. */
export interface Bytes {
  buffers?: Uint8Array[] | undefined;
  staged?: Handle | undefined;
  /** Where the pushes of a binary format start, in a lone buffer. */
  starts?: number[];
}

/** Unlike `Engine.run`, it never sends a request again, which would take a feed's bytes out of order. */
export async function step(
  engine: Engine,
  live: string | object,
  { handle, query, buffers = [], staged }: { handle?: Handle; query?: QueryNode } & Bytes = {},
): Promise<Reply> {
  const { json, handles } = new Message({ action: { live }, handle, query });
  return checked(await addon().call(engine.live(), json, staged ? [staged.id, ...handles] : handles, buffers, 0));
}

export async function cut(
  engine: Engine,
  feed: Handle,
  input: Bytes,
  last: boolean,
  receiver: number,
): Promise<Piece> {
  const { text, bytes } = await step(engine, { cut: { starts: input.starts, last, receiver } }, { handle: feed, ...input });
  const { token, fields, rejects } = JSON.parse(text!) as Piece & { token: string | null };
  const parcel = bytes ? { bytes: new Uint8Array(bytes) } : token === null ? undefined : { token: Number(token) };
  return { parcel, fields, rejects };
}

export function tokenOf(parcel: Parcel): number | null {
  return 'token' in parcel ? parcel.token : null;
}
