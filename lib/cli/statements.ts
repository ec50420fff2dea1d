// Finds where SQL statements end, without parsing them: only quotes and comments can hide a semicolon.

const PIECES =
  /--.*|\/\*[^]*?(?:\*\/|$)|\be'(?:\\[^]|[^'\\])*'?|'[^']*'?|"[^"]*"?|(\$(?:[a-z_]\w*)?\$)[^]*?(?:\1|$)|;/gi;

const isComment = (piece: string) => piece.startsWith('--') || (piece.startsWith('/*') && piece.endsWith('*/'));

export function withoutComments(sql: string): string {
  return sql.replace(PIECES, (piece) => (isComment(piece) ? ' ' : piece)).trim();
}

/** The statements that a semicolon has ended, and the text after the last of them. Empty ones are left out. */
export function splitStatements(sql: string): { statements: string[]; rest: string } {
  const statements: string[] = [];
  let start = 0;
  for (const { 0: piece, index } of sql.matchAll(PIECES)) {
    if (piece !== ';') continue;
    statements.push(sql.slice(start, index).trim());
    start = index + 1;
  }
  const rest = sql.slice(start);
  return { statements: statements.filter(withoutComments), rest: withoutComments(rest) ? rest : '' };
}

/** Whether the statement is a query, whose rows can stream to a writer. */
export function isQuery(statement: string): boolean {
  return /^(\(|(select|from|with|values)\b)/i.test(withoutComments(statement));
}
