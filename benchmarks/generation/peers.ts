// One workload on several engines, which take turns call by call.
import type { Pair } from "../../tools/support/rows.ts";
import { sum } from "../../tools/support/statistics.ts";
import { signed, type TableRow, timeRatio } from "../../tools/support/table.ts";
import { CURRENT } from "./checkouts.ts";
import { type Engine, type RunningEngine, startEngine } from "./engines.ts";
import type { Generated } from "./serve-steerbeam.ts";
import { inTurn, type Settings } from "./settings.ts";
import type { Workload } from "./workloads.ts";

interface Run extends RunningEngine {
  /** One for each call. */
  readonly replies: Generated[];
}

export async function timeEngines(
  engines: readonly Engine[],
  workload: Workload,
  items: readonly Pair[],
  settings: Settings,
): Promise<Run[]> {
  const runs: Run[] = [];
  for (const engine of engines) runs.push({ ...(await startEngine(engine, workload, settings)), replies: [] });
  const sources = items.map(({ source }) => source);
  for (const run of runs) await run.generate([sources.at(-1)!.slice(0, 200)]);
  const perCall = workload.perCall ?? 1;
  const deadline = performance.now() + 60_000 * settings.minutes;
  for (let at = 0; at < sources.length && (at === 0 || performance.now() < deadline); at += perCall) {
    console.error(`${workload.model}: input ${at + 1} of ${sources.length}`);
    for (const run of inTurn(runs, at / perCall)) run.replies.push(await run.generate(sources.slice(at, at + perCall)));
  }
  await Promise.all(runs.map((run) => run.stop()));
  return runs;
}

export const textsOf = ({ replies }: Run): string[] => replies.flatMap((reply) => reply.texts);
const secondsOf = ({ replies }: Run) => replies.map((reply) => reply.seconds);

/** Compares a run of this checkout with the baseline's in the same precision. */
function againstBaseline(run: Run, baselines: readonly Run[]): TableRow {
  if (baselines.length === 0) return {};
  const baseline = baselines.find(({ precision }) => run.checkout === CURRENT && precision === run.precision);
  const same = baseline && textsOf(baseline).filter((text, index) => text === textsOf(run)[index]);
  return {
    "speed against the baseline (range)": baseline && timeRatio(secondsOf(baseline), secondsOf(run), 3, 2),
    "same text": same && `${same.length} of ${textsOf(run).length}`,
  };
}

/** Speed and quality are against the first engine's. */
export function rowsOf(runs: readonly Run[], { quality }: Workload, items: readonly Pair[]): Promise<TableRow[]> {
  const first = runs[0]!;
  const baselines = runs.filter(({ checkout }) => checkout && checkout !== CURRENT);
  const scored = (run: Run) => textsOf(run).map((candidate, i) => ({ candidate, references: [items[i]!.reference] }));
  const rows = runs.map(async (run) => {
    const count = textsOf(run).length;
    const difference = await quality.compare(scored(run), scored(first));
    const [low, high] = [quality.scale * difference.low, quality.scale * difference.high];
    return {
      engine: [run.name, run.loaded.version, run.precision, run.sideBySide && "(a batch a thread)"]
        .filter(Boolean)
        .join(" "),
      "ms an input": ((1000 * sum(secondsOf(run))) / count).toFixed(0),
      "speed (range)": run === first ? "1×" : timeRatio(secondsOf(first), secondsOf(run), 2, 1),
      tokens: (sum(run.replies.map((reply) => reply.tokens)) / count).toFixed(1),
      [quality.name]: (quality.scale * difference.system).toFixed(2),
      "change, 95%": low === 0 && high === 0 ? "" : `${signed(low, 1)} to ${signed(high, 1)}`,
      "peak MB": (run.replies.at(-1)!.peakBytes / 1e6).toFixed(0),
      "load s": run.loaded.seconds.toFixed(1),
      ...againstBaseline(run, baselines),
    };
  });
  return Promise.all(rows);
}
