// db-benchmark's J1. Every column comes out.

const RIGHT_COLUMNS = {
  small: ['id1', 'id4', 'v2'],
  medium: ['id1', 'id2', 'id4', 'id5', 'v2'],
  big: ['id1', 'id2', 'id3', 'id4', 'id5', 'id6', 'v2'],
};

function joined(name, right, on, how = 'inner') {
  const others = RIGHT_COLUMNS[right].filter((column) => column !== on);
  const selected = others.map((column) => (column === 'v2' ? column : `${right}.${column} AS ${column}_right`));
  return {
    name,
    tables: ['x', right],
    sql: `SELECT x.*, ${selected.join(', ')} FROM x ${how.toUpperCase()} JOIN ${right} USING (${on})`,
    fluent: (tables) => tables.x.join(tables[right], { on, how }),
    lazy: (tables) => tables.x.join(tables[right], { on, how }),
    follows: ['x', 'id3'],
  };
}

const queries = [
  joined('q1', 'small', 'id1'),
  joined('q2', 'medium', 'id2'),
  joined('q3', 'medium', 'id2', 'left'),
  joined('q4', 'medium', 'id5'),
  joined('q5', 'big', 'id3'),
];

export const join = { title: 'Join', target: 3, stretch: 4, queries: () => queries };
