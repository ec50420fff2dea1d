export type ErrorCode =
  | 'SYNTAX'
  | 'UNKNOWN_NAME'
  | 'TYPE'
  | 'OVERFLOW'
  | 'BAD_INPUT'
  | 'IO'
  | 'FORBIDDEN'
  | 'LIMIT'
  | 'OUT_OF_MEMORY'
  | 'DISPOSED'
  | 'WORKER_FAILED'
  | 'UNSUPPORTED'
  | 'INTERNAL';

/** An error from the engine. A misused argument is a `TypeError` instead. */
export class PilasterError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  static {
    Object.defineProperty(this.prototype, 'name', { value: 'PilasterError', writable: true, configurable: true });
  }
}
