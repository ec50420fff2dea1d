// Row objects from columns of values.

/** Writes `count` objects into `rows`, from `at` on. */
export type RowMaker = (columns: ArrayLike<unknown>[], count: number, rows: unknown[], at: number) => void;

/** Fewer values than this do not repay compiling a function. */
const COMPILED_FROM_VALUES = 512;
const MAX_COMPILED_COLUMNS = 1000;
const MAX_KEPT = 256;

const compiled = new Map<string, RowMaker>();
let mayCompile = true;

export function rowMaker(names: string[], rows: number): RowMaker {
  if (mayCompile && rows * names.length >= COMPILED_FROM_VALUES && names.length <= MAX_COMPILED_COLUMNS) {
    try {
      return compile(names);
    } catch {
      // Code generation from strings is turned off.
      mayCompile = false;
    }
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
function compile(names: string[]): RowMaker {
  const key = JSON.stringify(names);
  let maker = compiled.get(key);
  if (maker) return maker;
  const fields = names.map((name, at) => `${name === '__proto__' ? '["__proto__"]' : JSON.stringify(name)}: c${at}[i]`);
  const locals = names.map((_, at) => `const c${at} = columns[${at}];`);
  const body = `${locals.join('')} for (let i = 0; i < count; i++) rows[at + i] = { ${fields.join(', ')} };`;
  maker = new Function('columns', 'count', 'rows', 'at', body) as RowMaker;
  if (compiled.size === MAX_KEPT) compiled.clear();
  compiled.set(key, maker);
  return maker;
}
