// What a worker does for split tables.

import { checked, type Engine } from '../engine.js';
import { PilasterError } from '../errors.js';
import { addon, type Handle, type Reply } from '../platform.js';
import { type Parcel, parcelOf, type Task } from './protocol.js';

/** A worker's part of a split table. */
export interface Holding {
  readonly handle: Handle;
  dispose(): void;
}

export interface WorkerState {
  readonly engine: Engine;
  readonly holdings: Map<number, Holding>;
}

export type Command = (worker: WorkerState, args: never, signal: AbortSignal) => unknown;

/** They count down, since an Engine counts its own up. */
let lastTicket = 0;

/** Sends the worker's engine a request that is already written. */
export async function perform(
  { engine }: WorkerState,
  json: string,
  handles: number[],
  buffers: Uint8Array[],
  signal: AbortSignal,
): Promise<Reply> {
  const [context, ticket] = [engine.live(), --lastTicket];
  const cancel = () => addon().cancel(context, ticket);
  signal.addEventListener('abort', cancel);
  const reply = await addon().call(context, json, handles, buffers, ticket);
  signal.removeEventListener('abort', cancel);
  if (!signal.aborted || !reply.handle) return checked(reply);
  addon().release(reply.handle.id);
  throw signal.reason;
}

export function holdingOf({ holdings }: WorkerState, table: number): Holding {
  const holding = holdings.get(table);
  if (!holding) throw new PilasterError('DISPOSED', 'this table has been disposed of');
  return holding;
}

function release({ holdings }: WorkerState, table: number): void {
  holdings.get(table)?.dispose();
  holdings.delete(table);
}

/** Gives a parcel, or the length of a new part, or null if the engine made none. */
async function run(worker: WorkerState, task: Task, signal: AbortSignal): Promise<Parcel | number | null> {
  const inputs = task.table === undefined ? [] : [holdingOf(worker, task.table).handle.id];
  const reply = await perform(worker, task.json, inputs, task.buffers, signal);
  if (task.into === undefined) return parcelOf(reply);
  const { handle } = reply;
  if (!handle) return null;
  worker.holdings.set(task.into, { handle, dispose: () => addon().release(handle.id) });
  return (JSON.parse(reply.text!) as [length: number])[0];
}

export const TABLE_COMMANDS = { run, release } satisfies Record<string, Command>;
