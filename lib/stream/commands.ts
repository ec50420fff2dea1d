// What a worker does for streams.

import { addon, type Handle } from '../platform.js';
import { type Command, type Holding, holdingOf, perform, type WorkerState } from '../split/commands.js';
import { discard } from '../split/pool.js';
import { buffersOf, type Parcel, parcelOf } from '../split/protocol.js';
import { Connection } from './connection.js';
import { cut, step, tokenOf } from './protocol.js';
import type { Address, Arrival, Decoded, Definition, Publication, Watch, Watched } from './protocol.js';

type Order<Arguments> = Arguments & { stream: number };

/** A worker's share of a stream. Its `handle` is the table that was published last. */
class Share implements Holding {
  readonly connections = new Map<number, [Connection, feed: Handle]>();

  constructor(
    readonly definition: Definition,
    readonly store: Handle,
    public handle: Handle,
  ) {}

  disconnect(id: number): void {
    const [connection, feed] = this.connections.get(id) ?? [];
    connection?.close();
    if (feed) addon().release(feed.id);
    this.connections.delete(id);
  }

  dispose(): void {
    for (const id of this.connections.keys()) this.disconnect(id);
    addon().release(this.store.id);
    addon().release(this.handle.id);
  }
}

function shareOf(worker: WorkerState, stream: number): Share {
  return holdingOf(worker, stream) as Share;
}

/** Steps that change what a worker holds are synchronous, so that the next message finds them done. */
function handleOf({ engine }: WorkerState, live: object): Handle {
  return engine.runSync({ action: { live } }).handle!;
}

function openStream(worker: WorkerState, { stream, definition }: Order<{ definition: Definition }>): void {
  const [store, empty] = [handleOf(worker, { openStore: definition }), handleOf(worker, { template: definition })];
  worker.holdings.set(stream, new Share(definition, store, empty));
}

async function decode(worker: WorkerState, order: Order<{ parcel: Parcel; fields: object | null }>): Promise<Decoded> {
  const { stream, parcel, fields } = order;
  const inputs = { handle: shareOf(worker, stream).store, buffers: buffersOf([parcel]) };
  return JSON.parse((await step(worker.engine, { decode: { parcel: tokenOf(parcel), fields } }, inputs)).text!);
}

function publish(worker: WorkerState, { stream, ...publication }: Order<Publication>): number {
  const share = shareOf(worker, stream);
  const { handle, text } = worker.engine.runSync({ action: { live: { publish: publication } }, handle: share.store });
  addon().release(share.handle.id);
  share.handle = handle!;
  return Number(text);
}

async function watch(worker: WorkerState, { stream, json, ...watched }: Watch, signal: AbortSignal): Promise<Watched> {
  const { handle, text } = await step(worker.engine, { watch: watched }, { handle: shareOf(worker, stream).store });
  try {
    return { ...parcelOf(await perform(worker, json, [handle!.id], [], signal)), runs: JSON.parse(text!) };
  } finally {
    addon().release(handle!.id);
  }
}

function connect(worker: WorkerState, { stream, id, address }: Order<{ id: number; address: Address }>): void {
  const share = shareOf(worker, stream);
  share.connections.set(id, [new Connection(address), handleOf(worker, { openFeed: share.definition })]);
}

/** Waits for a connection's bytes, and decodes them. */
async function receive(
  worker: WorkerState,
  { stream, id }: Order<{ id: number }>,
): Promise<[Arrival, isOver: boolean]> {
  const share = shareOf(worker, stream);
  const [connection, feed] = share.connections.get(id)!;
  let isOver = true;
  let parcel: Parcel | undefined;
  try {
    const { chunks, bytes, end } = await connection.take();
    const piece = await cut(worker.engine, feed, { buffers: chunks }, end === 'ended', addon().processKey());
    const { rejects, fields } = piece;
    parcel = piece.parcel;
    if (end instanceof Error) rejects.problems.push({ code: 'CONNECTION', message: end.message });
    const decoded = parcel && (await decode(worker, { stream, parcel, fields }));
    isOver = end !== undefined || rejects.isBroken;
    return [{ bytes, rejects, decoded }, isOver];
  } finally {
    discard([parcel]);
    if (isOver) share.disconnect(id);
  }
}

function hangUp(worker: WorkerState, { stream, id }: Order<{ id: number }>): void {
  shareOf(worker, stream).connections.get(id)?.[0].close();
}

export const STREAM_COMMANDS = { openStream, decode, publish, watch, connect, receive, hangUp } satisfies Record<
  string,
  Command
>;
