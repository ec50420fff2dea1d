// A SplitEngine's worker as a child process.

import { serveSplitWorker } from 'pilaster';

serveSplitWorker({
  post: (message) => process.send(message),
  onMessage: (listener) => process.on('message', listener),
});
