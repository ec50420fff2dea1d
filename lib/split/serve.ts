// A worker's side of the conversation.

import { Context, type ContextOptions } from '../context.js';
import { addon } from '../platform.js';
import { STREAM_COMMANDS } from '../stream/commands.js';
import { type Command, TABLE_COMMANDS, type WorkerState } from './commands.js';
import { type Answer, failureOf, type Order } from './protocol.js';

/** A worker's line to its SplitEngine. */
export interface SplitPort {
  post(message: object): void;
  onMessage(listener: (message: unknown) => void): void;
}

const COMMANDS: Record<string, Command> = { ...TABLE_COMMANDS, ...STREAM_COMMANDS };

/** Makes this thread or process a worker of the SplitEngine whose `spawn` started it. */
export function serveSplitWorker(port: SplitPort): void {
  const running = new Map<number, AbortController>();
  let worker: WorkerState;

  function start(options: ContextOptions): number {
    worker = { engine: Context.engineOf(new Context(options)), holdings: new Map() };
    return addon().processKey();
  }

  async function obey(command: string, args: unknown, id: number | undefined): Promise<void> {
    const controller = new AbortController();
    if (id !== undefined) running.set(id, controller);
    let outcome;
    try {
      const result = command === 'start' ? start(args!) : COMMANDS[command](worker, args as never, controller.signal);
      outcome = { result: await result };
    } catch (error) {
      outcome = { failure: failureOf(error) };
    }
    if (id === undefined) return;
    running.delete(id);
    port.post({ id, ...outcome } satisfies Answer);
  }

  port.onMessage((message) => {
    const order = message as Order;
    if ('cancel' in order) running.get(order.cancel)?.abort();
    else void obey(order.command, order.args, order.id);
  });
}
