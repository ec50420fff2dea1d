// Row objects from columns of values, and back. Code with fixed keys is several times faster than a loop over keys.

/** Writes `count` objects into `rows`, from `at` on. */
export type RowMaker = (columns: ArrayLike<unknown>[], count: number, rows: unknown[], at: number) => void;

/** Copies the values of up to `count` objects from `at` on, for as long as they have just its keys. Says how many. */
export type RowSplitter = (columns: unknown[][], count: number, rows: readonly unknown[], at: number) => number;

const MAX_COMPILED_COLUMNS = 1000;
const MAX_KEPT = 256;

let mayCompile = true;

/** A function for each list of names that has been used enough to repay compiling one. */
class Compiled<F extends RowMaker | RowSplitter> {
  /** For each list of names, its function, or else its uses so far. */
  readonly #shapes = new Map<string, F | number>();
  /** Spares a list that comes again the making of its key. */
  readonly #recent = new WeakMap<string[], F>();

  /** `loop` is given each name as a string literal, and has the columns as `c0`, `c1` and so on. */
  constructor(
    readonly fromUses: number,
    readonly loop: (keys: string[]) => string,
  ) {}

  get(names: string[], uses: number): F | undefined {
    const recent = this.#recent.get(names);
    if (recent || !mayCompile || names.length > MAX_COMPILED_COLUMNS) return recent;
    const key = JSON.stringify(names);
    const known = this.#shapes.get(key) ?? 0;
    if (typeof known !== 'number') {
      this.#recent.set(names, known);
      return known;
    }
    const compiled = known + uses >= this.fromUses ? this.#compile(names) : undefined;
    if (this.#shapes.size === MAX_KEPT) this.#shapes.clear();
    this.#shapes.set(key, compiled ?? known + uses);
    return compiled;
  }

  #compile(names: string[]): F | undefined {
    const locals = names.map((_, at) => `const c${at} = columns[${at}];`).join('');
    const body = locals + this.loop(names.map((name) => JSON.stringify(name)));
    try {
      return new Function('columns', 'count', 'rows', 'at', body) as F;
    } catch {
      // Code generation from strings is turned off.
      mayCompile = false;
      return undefined;
    }
  }
}

/** A use is one value. */
const makers = new Compiled<RowMaker>(512, (keys) => {
  const fields = keys.map((key, at) => `${key === '"__proto__"' ? `[${key}]` : key}: c${at}[i]`);
  return `for (let i = 0; i < count; i++) rows[at + i] = { ${fields.join(', ')} };`;
});

/** A use is one request for it. */
const splitters = new Compiled<RowSplitter>(
  32,
  (keys) => `const keys = [${keys.join(', ')}];
    for (let i = 0; i < count; i++) {
      const row = rows[at + i];
      if (typeof row !== 'object' || row === null || Array.isArray(row)) return i;
      let seen = 0;
      for (const key in row) if (seen === keys.length || key !== keys[seen++]) return i;
      if (seen < keys.length) return i;
      ${keys.map((key, at) => `c${at}[i] = row[${key}];`).join('')}
    }
    return count;`,
);

export function rowSplitter(names: string[]): RowSplitter | undefined {
  return splitters.get(names, 1);
}

export function rowMaker(names: string[], rows: number): RowMaker {
  return (
    makers.get(names, rows * names.length) ??
    ((columns, count, target, at) => {
      // Copying a template gives every row its final shape at once, and makes `__proto__` an ordinary key.
      const template = Object.fromEntries(names.map((name) => [name, null]));
      for (let row = 0; row < count; row++) {
        const object: Record<string, unknown> = { ...template };
        for (let column = 0; column < names.length; column++) object[names[column]] = columns[column][row];
        target[at + row] = object;
      }
    })
  );
}
