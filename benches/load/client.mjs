// One kept-alive connection to the benchmark's own server. `node:http` would take more of the cores than the server.

import { connect } from 'node:net';

export class Client {
  #socket;
  #received = '';
  #waiter;

  constructor(port) {
    this.#socket = connect({ host: '127.0.0.1', port, noDelay: true }).setEncoding('latin1');
    this.#socket.on('data', (text) => this.#receive(text));
    this.#socket.on('error', (error) => this.#waiter?.reject(error));
    this.#socket.on('close', () => this.#waiter?.reject(new Error('the connection closed')));
  }

  /** Resolves to the body. One request at a time. */
  get(path) {
    return new Promise((resolve, reject) => {
      if (this.#socket.destroyed) throw new Error('the connection closed');
      this.#waiter = { resolve, reject };
      this.#socket.write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`);
    });
  }

  close() {
    this.#socket.destroy();
  }

  #receive(text) {
    const whole = (this.#received += text);
    const start = whole.indexOf('\r\n\r\n') + 4;
    if (start < 4 || whole.length < start + Number(/content-length: (\d+)/i.exec(whole)[1])) return;
    this.#received = '';
    if (whole.startsWith('HTTP/1.1 200')) this.#waiter.resolve(whole.slice(start));
    else this.#waiter.reject(new Error(whole));
  }
}
