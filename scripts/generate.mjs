// Writes the files that follow from the function registry and from lib/. With `--check`, lists the stale ones instead.

import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const require = createRequire(import.meta.url);
const functions = JSON.parse(require(`../pilaster.${process.platform}-${process.arch}.node`).functions());

const NOTE = 'Written by `npm run generate`; do not edit.';
/** lib/expr.ts spells these itself. */
const OWN_METHODS = new Set(['cast', 'tryCast', 'when', 'interval']);
const OWN_EXPORTS = new Set(['count']);
const RESERVED = new Set(['default', 'case', 'new', 'in', 'function', 'class', 'with', 'else']);

const isOptional = (parameter) => parameter.endsWith('?');
const isRest = (parameter) => parameter.startsWith('...');
const isMethod = ({ name, parameters }) => parameters.length > 0 && !OWN_METHODS.has(name) && name !== 'ntile';
const isFree = (record) =>
  !OWN_EXPORTS.has(record.name) &&
  !OWN_METHODS.has(record.name) &&
  (!isMethod(record) || record.parameters.every(isOptional));

function signature(parameters) {
  const named = parameters.map((parameter) =>
    parameter.replace(/\w+/, (name) => (RESERVED.has(name) ? `${name}Value` : name)),
  );
  const declared = named.map((parameter) => `${parameter}: Operand${isRest(parameter) ? '[]' : ''}`);
  const passed = named.map((parameter) => parameter.replace('?', ''));
  return [
    declared.join(', '),
    passed.length === 1 && isRest(passed[0]) ? passed[0].slice(3) : `[${passed.join(', ')}]`,
  ];
}

function methods() {
  const members = functions.filter(isMethod).map(({ name, parameters, summary }) => {
    const [declared, passed] = signature(isRest(parameters[0]) ? parameters : parameters.slice(1));
    return `  /** ${summary} */\n  ${name}(${declared}): Expr {\n    return this.call('${name}', ${passed});\n  }\n`;
  });
  return `// ${NOTE}

import type { Expr, Operand } from './expr.js';

/** A method for each function. The Expr is its first argument. */
export abstract class ExprFunctions {
  /** @internal */
  protected abstract call(name: string, operands: (Operand | undefined)[]): Expr;

${members.join('\n')}}
`;
}

function freeFunctions() {
  const exported = functions.filter(isFree).map(({ name, parameters, summary }) => {
    const [declared, passed] = signature(parameters);
    return `/** ${summary} */\nexport function ${name}(${declared}): Expr {\n  return call('${name}', ${passed});\n}\n`;
  });
  return `// ${NOTE}\n\nimport { call, type Expr, type Operand } from './expr.js';\n\n${exported.join('\n')}`;
}

function reference() {
  const code = (text) => `\`${text}\``;
  const sections = [...new Set(functions.map(({ group }) => group))].map((heading) => {
    const rows = functions
      .filter(({ group }) => group === heading)
      .map(({ name, parameters, sqlNames, summary }) => {
        const cells = [code(`${name}(${parameters.join(', ')})`), sqlNames.map(code).join(', '), summary];
        return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
      });
    return `## ${heading}\n\n| Function | In SQL | Result |\n|---|---|---|\n${rows.join('')}`;
  });
  const free = functions.filter(isFree).map(({ name }) => code(name));
  return `<!-- ${NOTE} -->

# Functions

Each function has three spellings. The tables give the one for expression text, such as \`round(price, 2)\`. As an Expr
method, the first argument is the receiver: \`col('price').round(2)\`. SQL uses the names in the second column, or its
own operators and syntax where that is empty. A \`?\` marks an optional argument, and \`...\` any number of them.

The package exports the functions that take no column: \`count\`, ${free.join(', ')}.
[Where Expr and text differ from SQL](api.md#where-sql-differs) lists the few differences in meaning.
Exponentials, logarithms and trigonometry may differ from the nearest float in their last two or three bits.

${sections.join('\n')}`;
}

/** tsc writes a file for each module. Their declarations are joined, and the entry point's names exported. */
function declarations() {
  const folder = mkdtempSync(join(tmpdir(), 'pilaster-types-'));
  try {
    const tsc = join(dirname(require.resolve('typescript/package.json')), 'bin/tsc');
    const flags = ['--declaration', '--emitDeclarationOnly', '--outDir', folder];
    execFileSync(process.execPath, [tsc, '--project', root, ...flags], { stdio: 'inherit' });
    const read = (module) => readFileSync(join(folder, `${module}.d.ts`), 'utf8');
    const entry = [...read('index').matchAll(/^export (?:type )?(?:\*|\{(.*)\}) from '\.\/(.*)\.js';$/gm)];
    const modules = [...new Set(['functions', ...entry.map(([, , module]) => module)])];
    const isPublic = (module, name) =>
      entry.some(([, names, from]) => from === module && (names === undefined || names.split(/\W+/).includes(name)));
    const bodies = modules.map((module) =>
      read(module)
        .replace(/^(import .*|export \{\});\n/gm, '')
        .replace(/^export ((?:declare |abstract )*\w+ (\w+))/gm, (whole, bare, name) =>
          isPublic(module, name) ? whole : bare,
        ),
    );
    return `// ${NOTE}\n\n/// <reference types="node" />\n\n${bodies.join('\n')}\nexport {};\n`;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function esmEntry(types) {
  const names = new Set(Array.from(types.matchAll(/^export declare (?:class|function) (\w+)/gm), ([, name]) => name));
  // These are exported as types alone.
  for (const name of ['AsyncTable', 'Case', 'SplitTable', 'StreamTable', 'StreamWindow']) names.delete(name);
  return `// ${NOTE}

import { createRequire } from 'node:module';

// Importing the CommonJS file instead would have Node scan all of it for names, which slows every start.
export const {
${[...names]
  .sort()
  .map((name) => `  ${name},\n`)
  .join('')}} = createRequire(import.meta.url)('./dist/index.js');
`;
}

const stale = [];

function update(file, text) {
  const path = join(root, file);
  if (existsSync(path) && readFileSync(path, 'utf8') === text) return text;
  if (process.argv.includes('--check')) stale.push(file);
  else writeFileSync(path, text);
  return text;
}

update('lib/functions.ts', methods());
update('lib/free-functions.ts', freeFunctions());
update('docs/functions.md', reference());
update('index.mjs', esmEntry(update('index.d.ts', declarations())));
if (stale.length > 0) {
  console.error(`Out of date: ${stale.join(', ')}. Run "npm run generate" and then "npm run build:lib".`);
  process.exitCode = 1;
}
