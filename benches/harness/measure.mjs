// Times the forms of one query and keeps the fastest. A form is:
//
//   run()           the timed work, giving a fully materialised result
//   answer(result)  optional: what to check (answers.mjs)
//   free(result)    optional: releases the result; without it the garbage collector does
//   reset()         optional: runs before each timed run
//   untimed         the form only supplies the answer

import { setImmediate } from 'node:timers/promises';
import { profiled } from './profiler.mjs';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function collectGarbage() {
  globalThis.gc();
  // Native finalizers run on the next turn of the event loop.
  await setImmediate();
}

function time(run) {
  return profiled(async () => {
    const start = performance.now();
    const result = await run();
    return { ms: performance.now() - start, result };
  });
}

/** The milliseconds of each of `runs` calls. */
export async function timed(runs, run) {
  const times = [];
  while (times.length < runs) times.push((await time(run)).ms);
  return times;
}

async function runOnce(form, withAnswer) {
  await form.reset?.();
  const { ms, result } = await time(form.run);
  const answer = withAnswer ? await form.answer(result) : undefined;
  await form.free?.(result);
  return { ms, answer };
}

/** Pilaster's one form, checked on its last run so that checking disturbs none of them. */
export async function measureOne(form, { runs, check }) {
  const times = [];
  let last;
  await collectGarbage();
  while (times.length < runs) {
    last = await runOnce(form, check && times.length === runs - 1);
    times.push(last.ms);
    if (!form.free) await collectGarbage();
  }
  return { ms: median(times), times, answer: last.answer };
}

/** A form drops out once its best time is this far behind the leader's, after one, two and more runs. */
const BEHIND = [1.6, 1.2, 1.1];

/**
 * Races a peer's forms in rounds, dropping those that fall clearly behind. So that no time goes on a peer that cannot
 * be the faster one, all drop out once they are far behind `rival`, the other peer's median.
 */
export async function measureBest(forms, { runs, rival = Infinity, answersOnce }) {
  const entries = Object.entries(forms).map(([name, form]) => ({ name, form, times: [] }));
  const fastest = (entry) => Math.min(...entry.times);
  let racing = entries;
  let first;
  for (let round = 0; round < runs; round++) {
    for (const entry of racing) {
      await collectGarbage();
      try {
        const { ms, answer } = await runOnce(entry.form, round === 0 && entry.form.answer && !(answersOnce && first));
        if (entry.form.untimed) return { answer };
        entry.times.push(ms);
        entry.answer ??= answer;
        first ??= answer;
      } catch (error) {
        entry.error = error;
      }
    }
    racing = racing.filter((entry) => !entry.error);
    if (racing.length === 0) throw entries.find((entry) => entry.error).error;
    const lead = Math.min(...racing.map(fastest));
    // The slack keeps a short query's cold first run from deciding.
    const slack = round === 0 ? 30 : 0;
    racing = racing.filter((entry) => fastest(entry) <= lead * BEHIND[Math.min(round, 2)] + slack);
    if (lead > rival * BEHIND[0] + 200) break;
  }
  const [best] = racing.toSorted((a, b) => median(a.times) - median(b.times));
  return {
    ms: median(best.times),
    times: best.times,
    form: best.name,
    cutShort: best.times.length < runs,
    forms: Object.fromEntries(entries.map(({ name, times, error }) => [name, error?.message ?? times])),
    answer: best.answer ?? first,
  };
}

/** A form that takes this long is timed once; the runs of faster ones vary more, and cost less. */
const ONCE_MS = 600;

/**
 * Times either engine's forms in a suite with hundreds of rows. Each form runs once, and those near the lead go on
 * until they have had `runs` runs or `ms` milliseconds. The first form that can gives the answer.
 */
export async function measureBriefly(forms, { pace: { runs, ms: budget }, check }) {
  const entries = Object.entries(forms).map(([name, form]) => ({ name, form, times: [] }));
  let answer;
  async function runAgain({ form, times }) {
    const run = await runOnce(form, check && form.answer && !answer);
    answer ??= run.answer;
    times.push(run.ms);
    if (!form.free && run.ms > 20) await collectGarbage();
  }
  for (const entry of entries) {
    await runAgain(entry);
    if (entry.form.untimed) return { answer };
  }
  const fastest = ({ times }) => Math.min(...times);
  const warmMs = (times) => times.slice(1).reduce((sum, ms) => sum + ms);
  const isDue = ({ times }) =>
    times.length === 1 ? times[0] < ONCE_MS : times.length < runs && warmMs(times) < budget;
  for (let racing = entries; racing.length > 0; ) {
    const lead = Math.min(...entries.map(fastest));
    // The slack keeps a short query's cold first runs from deciding.
    racing = racing.filter((entry) => isDue(entry) && fastest(entry) <= lead * 1.25 + 3 / entry.times.length ** 2);
    for (const entry of racing) await runAgain(entry);
  }
  // The lower median, so that of two runs the cold one does not count.
  const typical = ({ times }) => times.toSorted((a, b) => a - b)[(times.length - 1) >> 1];
  const [best] = entries.toSorted((a, b) => typical(a) - typical(b));
  return { ms: typical(best), times: best.times, form: best.name, answer };
}
