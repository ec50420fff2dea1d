// A bar for each suite's last complete run, as an SVG. The README shows a copy.

import { writeFileSync } from 'node:fs';
import { dataPath } from '../datasets/index.mjs';
import { lastSaved, save } from './saved.mjs';

const [WIDTH, LABELS, MARGIN, HEADING, ROW, BAR] = [720, 150, 60, 44, 26, 17];

const text = (x, y, words, anchor = 'start') => `<text x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`;

function svg(bars) {
  const most = Math.ceil(Math.max(1, ...bars.map(({ ratio }) => ratio)));
  const xOf = (ratio) => Math.round(LABELS + ((WIDTH - LABELS - MARGIN) * ratio) / most);
  const bottom = HEADING + bars.length * ROW;
  const rows = bars.flatMap(({ title, ratio }, index) => {
    const top = HEADING + index * ROW;
    return [
      text(LABELS - 10, top + 13, title, 'end'),
      `<rect x="${LABELS}" y="${top}" width="${xOf(ratio) - LABELS}" height="${BAR}" rx="2" fill="#3b76c4"/>`,
      text(xOf(ratio) + 6, top + 13, `${ratio.toFixed(1)}x`),
    ];
  });
  const size = `width="${WIDTH}" height="${bottom + 28}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#222">`,
    `<rect ${size} rx="6" fill="#fff"/>`,
    text(LABELS, 24, "The faster peer's time over Pilaster's, in geometric mean"),
    ...rows,
    `<path d="M${xOf(1)} ${HEADING - 6}V${bottom}" stroke="#222" stroke-dasharray="3 3"/>`,
    text(xOf(1), bottom + 16, '1x: level with the peer', 'middle'),
    '</svg>\n',
  ].join('\n');
}

/** A suite counts when all of it ran beside its peers. Of two APIs, the slower is shown. */
export function drawChart(results, suiteNames, options) {
  for (const { name, title, rows, summary } of results) {
    const isSideBySide = rows.every((row) => !row.duckdb?.saved && !row.polars?.saved);
    if (summary.length === 0 || !isSideBySide || !summary.every(({ complete }) => complete)) continue;
    save({ title, ratio: Math.min(...summary.map(({ mean }) => mean)) }, options, name, 'all', 'chart');
  }
  const bars = suiteNames.flatMap((name) => lastSaved(options, name, 'all', 'chart') ?? []);
  writeFileSync(dataPath(options.scale, 'ratios.svg'), svg(bars));
}
