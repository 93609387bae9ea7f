// Loads a model with one point's settings, and times runs over the inputs through the same code as `generate`.
import type { ProfileEvent } from "@steerbeam/decoding";
import { rouge, SteerbeamError } from "@steerbeam/metrics";
import { type Outcome, outcomesFrom } from "../generate/inputs.js";
import { report } from "../messages.js";
import { textItemOf } from "../score/items.js";
import { cudaUseOf } from "./cuda.js";
import { type Point, type ProfileFlags, type Settings, settingsAt } from "./flags.js";
import { limitOf, probeMachine } from "./limit.js";
import { timeOperators } from "./operators.js";
import type { Measurement } from "./saved.js";
import { mean, sum } from "./statistics.js";
import { eventsOf, type Run, summarise } from "./summary.js";
import { digestOf, loadObserved, type Workload } from "./workload.js";

type Report = (kind: "error" | "warning", message: string) => void;

const MEMORY_SAMPLE_MS = 50;

/** `events` is the list that the model's listener fills. */
async function timeRun(outcomes: AsyncIterable<Outcome>, events: ProfileEvent[]): Promise<[Run, Outcome[]]> {
  // The operating system's peak would include the load, which may have built the graphs.
  let peakMemoryBytes = 0;
  const sampleMemory = () => {
    peakMemoryBytes = Math.max(peakMemoryBytes, process.memoryUsage.rss());
  };
  const sampler = setInterval(sampleMemory, MEMORY_SAMPLE_MS);
  const all: Outcome[] = [];
  const start = performance.now();
  try {
    for await (const outcome of outcomes) all.push(outcome);
  } finally {
    clearInterval(sampler);
  }
  const wallMs = performance.now() - start;
  sampleMemory();
  const results = all.flatMap((outcome) => ("result" in outcome ? [outcome.result] : []));
  const tokens = sum(results.flatMap((result) => [result, ...result.alternatives]).map((output) => output.tokens));
  return [{ start, wallMs, inputs: results.length, tokens, peakMemoryBytes, events: events.splice(0) }, all];
}

/** Fixed lengths always cut the text, so those warnings are left out. */
function reportProblems(outcomes: readonly Outcome[], { sourceTokens, newTokens }: Settings, reportOnce: Report): void {
  const expected = [sourceTokens && "SOURCE_CUT", newTokens && "OUTPUT_CUT"];
  for (const outcome of outcomes) {
    const place = outcome.place === undefined ? "" : `${outcome.place}: `;
    if ("error" in outcome) reportOnce("error", outcome.error.message);
    const warnings = "result" in outcome ? outcome.result.warnings : [];
    for (const { code, message } of warnings) if (!expected.includes(code)) reportOnce("warning", place + message);
  }
}

/** Mean F1 over the rows that have a reference, as `score` gives it by default. */
async function rougeOf(outcomes: readonly Outcome[], reportOnce: Report): Promise<Measurement["rouge"]> {
  const rows = outcomes.flatMap((outcome) =>
    "result" in outcome && (outcome.row.reference ?? outcome.row.references)
      ? [{ ...outcome.row, candidate: outcome.result.text }]
      : [],
  );
  if (rows.length === 0) return undefined;
  try {
    const { rouge1, rouge2, rougeL } = await rouge.corpus(rows.map(textItemOf));
    return { rouge1: rouge1.f1, rouge2: rouge2.f1, rougeL: rougeL.f1 };
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    reportOnce("warning", `ROUGE is left out. ${error.message}`);
    return undefined;
  }
}

async function timeRuns(flags: ProfileFlags, settings: Settings, workload: Workload, reportOnce: Report) {
  const events: ProfileEvent[] = [];
  const loading = performance.now();
  const { runner, setup } = await loadObserved(settings, (event) => events.push(event));
  const loadMs = performance.now() - loading;
  try {
    const runs: Run[] = [];
    let outcomes: Outcome[] = [];
    for (let index = -flags.warmup; index < flags.repeats; index++) {
      const [run, results] = await timeRun(outcomesFrom(workload, runner), events);
      reportProblems(results, settings, reportOnce);
      if (run.inputs === 0) throw new SteerbeamError("EMPTY_INPUT", "Every row failed, so there is nothing to time.");
      if (index >= 0) runs.push(run);
      outcomes = results;
    }
    const cuda = setup.device === "cuda" ? await cudaUseOf(runs) : undefined;
    return { setup, loadMs, runs, outcomes, cuda };
  } finally {
    await runner.dispose();
  }
}

/** Also gives the last run, for a trace. `reported` holds the messages shown so far, since each repeat has the same. */
export async function measure(flags: ProfileFlags, point: Point, workload: Workload, reported: Set<string>) {
  const reportOnce: Report = (kind, message) => {
    if (!reported.has(message)) report(kind, message);
    reported.add(message);
  };
  const settings = settingsAt(flags, point);
  const { setup, loadMs, runs, outcomes, cuda } = await timeRuns(flags, settings, workload, reportOnce);
  const { precision, device, threads, runtime } = setup;
  const { samples, ...figures } = summarise(runs);
  const lastRun = runs.at(-1)!;
  const measurement: Measurement = {
    point,
    settings: { ...settings, precision, device, threads, runtime },
    inputs: {
      count: lastRun.inputs,
      failed: workload.length - lastRun.inputs,
      contextTokens: mean(eventsOf([lastRun], "input").map(({ contextTokens }) => contextTokens)),
      digest: digestOf(workload),
    },
    loadMs,
    ...figures,
    rouge: await rougeOf(outcomes, reportOnce),
    limit: cuda ? undefined : limitOf(runs, probeMachine(runs, setup)),
    // On CUDA the profiler would time the launch of each kernel, and not the kernel.
    ...(flags.operators && !cuda && (await timeOperators(settings, workload))),
    cuda,
    samples,
  };
  return { measurement, lastRun, reported };
}
