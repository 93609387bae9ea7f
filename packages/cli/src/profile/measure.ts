// Loads a model with one point's settings, and times runs over the inputs by the very path that `generate` takes.
import type { ProfileEvent } from "@steerbeam/decoding";
import { openGenerator, type Setup } from "@steerbeam/decoding/internal";
import { rouge, SteerbeamError } from "@steerbeam/metrics";
import { type Outcome, outcomesOf } from "../generate/inputs.js";
import { Job } from "../generate/job.js";
import { textItemOf } from "../score/items.js";
import { cudaUseOf } from "./cuda.js";
import { type Point, type ProfileFlags, type Settings, settingsAt } from "./flags.js";
import { limitOf, probeMachine } from "./limit.js";
import { timeOperators } from "./operators.js";
import type { Measurement } from "./saved.js";
import { mean, sum } from "./statistics.js";
import { eventsOf, type Run, summarise } from "./summary.js";
import { digestOf, generationFlagsOf, type Workload } from "./workload.js";

export type Tell = (kind: "error" | "warning", message: string) => void;

const MEMORY_SAMPLE_MS = 50;

/** `events` is the list that the model's listener fills. */
async function timeRun(outcomes: AsyncIterable<Outcome>, events: ProfileEvent[]): Promise<[Run, Outcome[]]> {
  // The system's own peak would be that of the load, which may have built the graphs.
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

/** A cut that the fixed lengths asked for is no news. */
function tellProblems(outcomes: readonly Outcome[], { sourceTokens, newTokens }: Settings, tell: Tell): void {
  const expected = [sourceTokens && "SOURCE_CUT", newTokens && "OUTPUT_CUT"];
  for (const outcome of outcomes) {
    const place = outcome.place === undefined ? "" : `${outcome.place}: `;
    if ("error" in outcome) tell("error", outcome.error.message);
    const warnings = "result" in outcome ? outcome.result.warnings : [];
    for (const { code, message } of warnings) if (!expected.includes(code)) tell("warning", place + message);
  }
}

/** Mean F1 over the rows that have a reference, as `score` gives it by default. */
async function rougeOf(outcomes: readonly Outcome[], tell: Tell): Promise<Measurement["rouge"]> {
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
    tell("warning", `ROUGE is left out. ${error.message}`);
    return undefined;
  }
}

async function timeRuns(flags: ProfileFlags, settings: Settings, workload: Workload, tell: Tell) {
  const events: ProfileEvent[] = [];
  let setup!: Setup;
  const loading = performance.now();
  const job = await Job.load(generationFlagsOf(settings), async (name, options) => {
    const opened = await openGenerator(name, { ...options, onProfile: (event) => events.push(event) });
    setup = opened.setup;
    return opened.generator;
  });
  const loadMs = performance.now() - loading;
  try {
    const runs: Run[] = [];
    let outcomes: Outcome[] = [];
    for (let index = -flags.warmup; index < flags.repeats; index++) {
      const [run, results] = await timeRun(outcomesOf(workload, job, settings.batch), events);
      tellProblems(results, settings, tell);
      if (run.inputs === 0) throw new SteerbeamError("EMPTY_INPUT", "Every row failed, so there is nothing to time.");
      if (index >= 0) runs.push(run);
      outcomes = results;
    }
    const cuda = setup.device === "cuda" ? await cudaUseOf(runs, setup) : undefined;
    return { setup, loadMs, runs, outcomes, cuda };
  } finally {
    await job.dispose();
  }
}

/** Also gives the last run, for a trace. */
export async function measure(
  flags: ProfileFlags,
  point: Point,
  workload: Workload,
  tell: Tell,
): Promise<{ measurement: Measurement; lastRun: Run }> {
  const settings = settingsAt(flags, point);
  const { setup, loadMs, runs, outcomes, cuda } = await timeRuns(flags, settings, workload, tell);
  const { precision, device, threads, runtime } = setup;
  const { samples, ...figures } = summarise(runs);
  const lastRun = runs.at(-1)!;
  const measurement = {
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
    rouge: await rougeOf(outcomes, tell),
    limit: cuda ? undefined : limitOf(runs, probeMachine(runs, setup)),
    // On CUDA the profiler would time the launch of each kernel, and not the kernel.
    operators: flags.operators && !cuda ? await timeOperators(generationFlagsOf(settings), workload, setup) : undefined,
    cuda,
    samples,
  };
  return { measurement, lastRun };
}
