// One instance of each class that lives only for the length of a call.
//
// When a full collection finds no instance of a class, V8 forgets its shape and discards all the code that was
// optimized for it. The next thousand small calls would then take half as long again.

import { type Engine, Watch } from './engine.js';
import { col } from './expr.js';
import { GroupBy } from './group-by.js';
import { Query } from './query.js';
import { Packet } from './values/packet.js';
import { Reader } from './values/reader.js';
import { Message, QueryNode } from './wire.js';

const specimens: object[] = [];

export function keepSpecimens(): void {
  if (specimens.length > 0) return;
  const query = new Query({} as Engine, new QueryNode(undefined, {}));
  specimens.push(
    query,
    col(''),
    new GroupBy(() => query),
    new Message({ action: '' }),
    new Watch(0, 0, undefined, undefined),
    new Reader({ text: '{}' }),
    new Packet(new ArrayBuffer(8), new Map()),
  );
}
