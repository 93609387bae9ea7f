// What Steerbeam's controls cost beside its own plain search, and how near a step is to the memory bandwidth. Each pair
// of timings is taken back to back on one article.
import { measureLimits } from "@steerbeam/core-native";
import type { GenerateOptions } from "@steerbeam/decoding";
import type { Child } from "../../tools/support/child.ts";
import { namesIn } from "../../tools/support/controls.ts";
import type { Pair } from "../../tools/support/rows.ts";
import { mean } from "../../tools/support/statistics.ts";
import { type TableRow, timeRatio } from "../../tools/support/table.ts";
import { type Checkout, startOn } from "./checkouts.ts";
import type { Timing, TimingRequest, TimingSettings } from "./serve-timings.ts";
import { inTurn, type Settings } from "./settings.ts";
import type { Workload } from "./workloads.ts";

const PHRASE_BEAMS = 10;
/** Enough that the probe, like a step, reads from memory and not from a cache. */
const PROBE_BYTES = 2 ** 28;

/** Pairs of times in milliseconds, by what they compare. */
type Comparisons = Record<string, readonly [ms: number, against: number]>;

/** One checkout's processes, and its times so far. */
interface Subject {
  readonly model: Child;
  /** On the CPU only. */
  readonly oneThread: Child | undefined;
  /** A baseline may lack the newer controls. */
  readonly isCurrent: boolean;
  readonly comparisons: Comparisons[];
}

type Measure = (subject: Subject, item: Pair, options: GenerateOptions) => Promise<Comparisons>;

const time = (child: Child, request: TimingRequest) => child.ask<Timing>(request);

/** Guesses would add rows to the steps that are timed. */
const stepByStep = ({ isCurrent }: Subject, options: GenerateOptions): GenerateOptions =>
  isCurrent ? { ...options, speculate: false } : options;

async function start(checkout: Checkout, settings: TimingSettings): Promise<Child> {
  const child = startOn(checkout, "serve-timings.ts", settings);
  await time(child, { source: "A first call, which is not counted." });
  return child;
}

const ofThreads =
  (threads: number): Measure =>
  async (subject, { source }, given): Promise<Comparisons> => {
    const { model, oneThread } = subject;
    if (!oneThread) return {};
    const options = stepByStep(subject, given);
    const bandwidth = (count: number) => measureLimits(count, PROBE_BYTES, "int8").bytesPerSecond;
    const [one, oneRate] = [await time(oneThread, { source, options }), bandwidth(1)];
    const [all, allRate] = [await time(model, { source, options }), bandwidth(threads)];
    const readingMs = (rate: number) => (1000 * all.stepBytes) / rate;
    return {
      "a 4-row step, against reading its weights and K/V once": [all.stepMs, readingMs(allRate)],
      [`the encoder, 1 thread against ${threads}`]: [one.encodeMs, all.encodeMs],
      [`a step, 1 thread against ${threads}`]: [one.stepMs, all.stepMs],
      [`reading a step's bytes, 1 thread against ${threads}`]: [readingMs(oneRate), readingMs(allRate)],
    };
  };

const ofPhrases: Measure = async (subject, { source, reference }, given) => {
  const [{ model }, options] = [subject, stepByStep(subject, given)];
  const require = [...new Set([...namesIn(reference), ...namesIn(source)])].slice(0, 3);
  const plain = await time(model, { source, options: { ...options, beams: PHRASE_BEAMS } });
  const controlled = await time(model, { source, options: { ...options, beams: PHRASE_BEAMS, require } });
  return { [`a step with 3 phrases, against none, at ${PHRASE_BEAMS} beams`]: [controlled.stepMs, plain.stepMs] };
};

const ofGrounding: Measure = async (subject, { source }, options): Promise<Comparisons> => {
  const { model, isCurrent } = subject;
  if (!isCurrent) return {};
  const steps = await time(model, { source, options: stepByStep(subject, options) });
  const facts = await time(model, {
    source,
    options: stepByStep(subject, { ...options, grounded: true, checker: "none" }),
  });
  const plain = await time(model, { source, options });
  const checked = await time(model, { source, options: { ...options, grounded: true } });
  return {
    "a step under the guarantee on facts, against none": [facts.stepMs, steps.stepMs],
    "the whole of `grounded`, against 4 beams": [checked.ms, plain.ms],
  };
};

const ofPlan =
  (sentences: number): Measure =>
  async ({ model }, { source }, options) => {
    const plan = Array.from({ length: sentences }, (_, index) => (index % 2 ? "NEGATIVE" : "POSITIVE"));
    const structure = { plan, options: 8, keep: 4 };
    const { ms, tokens } = await time(model, {
      source,
      options: { maxSourceTokens: options.maxSourceTokens },
      structure,
    });
    const plain = await time(model, { source, options: { ...options, minNewTokens: tokens, maxNewTokens: tokens } });
    return { [`a ${sentences}-sentence plan, against 4 beams to the same length`]: [ms, plain.ms] };
  };

/** Both sides' times on each article. */
function timesOf({ comparisons }: Subject, what: string): [ms: number[], against: number[]] {
  const pairs = comparisons.flatMap((each) => (each[what] ? [each[what]] : []));
  return [pairs.map(([ms]) => ms), pairs.map(([, against]) => against)];
}

const meanMs = (times: readonly number[]) => mean(times).toFixed(mean(times) < 100 ? 1 : 0);

function rowOf(what: string, current: Subject, baseline: Subject | undefined): TableRow {
  const [ms, against] = timesOf(current, what);
  const row = { what, ms: meanMs(ms), against: meanMs(against), "ratio (range)": timeRatio(ms, against) };
  const [baselineMs, baselineAgainst] = baseline ? timesOf(baseline, what) : [[], []];
  if (baselineMs.length === 0) return row;
  return {
    ...row,
    "baseline: ms": meanMs(baselineMs),
    "baseline: against": meanMs(baselineAgainst),
    "speed against the baseline (range)": timeRatio(baselineMs, ms, 3),
  };
}

export async function costRows(
  { model, options }: Workload,
  items: readonly Pair[],
  { threads, device, checkouts }: Settings,
): Promise<TableRow[]> {
  const subjects: Subject[] = [];
  for (const checkout of checkouts) {
    subjects.push({
      model: await start(checkout, { model, threads, device }),
      oneThread: device === "cpu" ? await start(checkout, { model, threads: 1 }) : undefined,
      isCurrent: checkout === checkouts.at(-1),
      comparisons: [],
    });
  }
  for (const [index, item] of items.entries()) {
    console.error(`costs: input ${index + 1} of ${items.length}`);
    for (const measure of [ofThreads(threads), ofPhrases, ofPlan(3), ofPlan(6), ofGrounding]) {
      for (const subject of inTurn(subjects, index)) subject.comparisons.push(await measure(subject, item, options));
    }
  }
  await Promise.all(subjects.flatMap((subject) => [subject.model.stop(), subject.oneThread?.stop()]));
  const [current, baseline] = [subjects.at(-1)!, subjects.at(-2)];
  return [...new Set(current.comparisons.flatMap(Object.keys))].map((what) => rowOf(what, current, baseline));
}
