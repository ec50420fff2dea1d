// A progress bar on the terminal, for work that takes long enough to wonder about.

const QUIET_MS = 400;
const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

export class ProgressBar {
  fraction = 0;
  readonly #start = performance.now();
  readonly #timer = setInterval(() => this.#draw(), REDRAW_MS);
  #isDrawn = false;

  #draw(): void {
    const ms = performance.now() - this.#start;
    if (ms < QUIET_MS) return;
    const figures = ` ${String(Math.floor(this.fraction * 100)).padStart(3)}%  ${(ms / 1000).toFixed(1)} s`;
    const width = Math.max(0, Math.min(40, (process.stderr.columns || 80) - figures.length - 1));
    const filled = Math.round(width * this.fraction);
    process.stderr.write(CLEAR_LINE + '█'.repeat(filled) + '░'.repeat(width - filled) + figures);
    this.#isDrawn = true;
  }

  remove(): void {
    clearInterval(this.#timer);
    if (this.#isDrawn) process.stderr.write(CLEAR_LINE);
  }
}
