// Row objects from columns of values.

/** Writes `count` objects into `rows`, from `at` on. */
export type RowMaker = (columns: ArrayLike<unknown>[], count: number, rows: unknown[], at: number) => void;

/** Fewer values than this, over all results with the same names, do not repay compiling a function. */
const COMPILED_FROM_VALUES = 512;
const MAX_COMPILED_COLUMNS = 1000;
const MAX_KEPT = 256;

/** For each list of names, its function, or else the values made so far. */
const shapes = new Map<string, RowMaker | number>();
/** Spares a list of names that comes again the making of its key. */
const compiled = new WeakMap<string[], RowMaker>();
let mayCompile = true;

export function rowMaker(names: string[], rows: number): RowMaker {
  const ready = compiled.get(names);
  if (ready) return ready;
  if (mayCompile && names.length <= MAX_COMPILED_COLUMNS) {
    const key = JSON.stringify(names);
    const known = shapes.get(key) ?? 0;
    if (typeof known === 'function') {
      compiled.set(names, known);
      return known;
    }
    const values = known + rows * names.length;
    const maker = values >= COMPILED_FROM_VALUES ? compile(names) : undefined;
    if (shapes.size === MAX_KEPT) shapes.clear();
    shapes.set(key, maker ?? values);
    if (maker) return maker;
  }
  return (columns, count, target, at) => {
    // Copying a template gives every row its final shape at once, and makes `__proto__` an ordinary key.
    const template = Object.fromEntries(names.map((name) => [name, null]));
    for (let row = 0; row < count; row++) {
      const object: Record<string, unknown> = { ...template };
      for (let column = 0; column < names.length; column++) object[names[column]] = columns[column][row];
      target[at + row] = object;
    }
  };
}

/** An object literal with fixed keys is several times faster than setting keys one by one. */
function compile(names: string[]): RowMaker | undefined {
  const fields = names.map((name, at) => `${name === '__proto__' ? '["__proto__"]' : JSON.stringify(name)}: c${at}[i]`);
  const locals = names.map((_, at) => `const c${at} = columns[${at}];`);
  const body = `${locals.join('')} for (let i = 0; i < count; i++) rows[at + i] = { ${fields.join(', ')} };`;
  try {
    return new Function('columns', 'count', 'rows', 'at', body) as RowMaker;
  } catch {
    // Code generation from strings is turned off.
    mayCompile = false;
    return undefined;
  }
}
