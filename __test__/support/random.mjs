// Seeded randomness. PILASTER_SEED and PILASTER_CASES choose which generated cases run, and how many.

/** The seeds of a test's cases: `count` consecutive numbers, unless the environment says otherwise. */
export function caseSeeds(count) {
  const first = Number(process.env.PILASTER_SEED ?? 1);
  return Array.from({ length: Number(process.env.PILASTER_CASES ?? count) }, (_, index) => first + index);
}

export class Random {
  #state;

  constructor(seed) {
    this.#state = scramble(seed);
  }

  /** A float in [0, 1). */
  float() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    return scramble(this.#state) / 2 ** 32;
  }

  /** An integer from `low` to `high`, both included. */
  int(low, high) {
    return low + Math.floor(this.float() * (high - low + 1));
  }

  chance(probability) {
    return this.float() < probability;
  }

  pick(items) {
    return items[this.int(0, items.length - 1)];
  }

  /** `length` results of `make(index)`. */
  array(length, make) {
    return Array.from({ length }, (_, index) => make(index));
  }

  /** Up to `count` different items, in random order. */
  sample(items, count) {
    const rest = [...items];
    return this.array(Math.min(count, rest.length), () => rest.splice(this.int(0, rest.length - 1), 1)[0]);
  }
}

function scramble(bits) {
  bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return (bits ^ (bits >>> 15)) >>> 0;
}
