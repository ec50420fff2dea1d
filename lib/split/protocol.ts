// The messages between a SplitEngine and its workers. They are plain data and byte arrays.

import { type ErrorCode, PilasterError } from '../errors.js';
import type { Reply } from '../platform.js';

export type Order =
  /** Without an `id`, it is not answered. */
  { id?: number; command: string; args: unknown } | { cancel: number };

export type Answer = { id: number; result: unknown } | { id: number; failure: Failure };

export interface Failure {
  name: string;
  code?: string;
  message: string;
}

export function failureOf(error: unknown): Failure {
  if (!(error instanceof Error)) return { name: 'Error', message: String(error) };
  return { name: error.name, code: error instanceof PilasterError ? error.code : undefined, message: error.message };
}

export function errorOf({ name, code, message }: Failure): Error {
  return name === 'TypeError' ? new TypeError(message) : new PilasterError((code ?? 'INTERNAL') as ErrorCode, message);
}

/** A table or a scan on its way to another engine. Whoever asked for a token discards it. */
export type Parcel = { token: number } | { bytes: Uint8Array };

export function parcelOf({ text, bytes }: Reply): Parcel {
  return bytes ? { bytes: new Uint8Array(bytes) } : { token: Number(text) };
}

export function tokensOf(results: readonly unknown[]): number[] {
  const isToken = (result: unknown): result is { token: number } =>
    typeof result === 'object' && result !== null && 'token' in result;
  return results.filter(isToken).map(({ token }) => token);
}

export function buffersOf(parcels: readonly Parcel[]): Uint8Array[] {
  return parcels.flatMap((parcel) => ('bytes' in parcel ? [parcel.bytes] : []));
}

/** As `Step` in `crates/engine/src/split`. */
export type SplitStep = string | Record<string, object>;

export function splitAction(step: SplitStep, parcels: readonly Parcel[] = [], give?: object): Record<string, unknown> {
  return { split: { step, parcels: parcels.map((parcel) => ('token' in parcel ? parcel.token : null)), give } };
}

/** A request for a worker's engine. */
export interface Task {
  json: string;
  buffers: Uint8Array[];
  /** The split table whose part is the request's input. */
  table?: number;
  /** The split table whose part the result is. Without one, the result is a parcel. */
  into?: number;
}
