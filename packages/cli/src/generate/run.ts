// A run of `generate`, from its inputs to its count of failures.
import type { GenerateOptions } from "@steerbeam/decoding";
import { isExiting, onEarlyExit, refuseUsage } from "../exit.js";
import { counted, flagOf, inform, report, warn } from "../messages.js";
import { reportFailures, showRowProgress } from "../progress.js";
import { localRunner, type Outcome, openInputs, outcomesFrom, type Runner, seeded } from "./inputs.js";
import { Job } from "./job.js";
import { type ResultFlags, Results } from "./results.js";
import { RowReader } from "./rows.js";
import { Watcher, type WatchFlags } from "./watcher.js";

export type RunFlags = ResultFlags & WatchFlags & { readonly queue?: string };

/** For each code. JSON and CSV output hold them all. */
const WARNINGS_SHOWN = 10;

/** Reports every failed row, and the first warnings of each kind. */
async function writeAll(outcomes: AsyncIterable<Outcome>, results: Results, watcher: Watcher): Promise<void> {
  const counts = new Map<string, number>();
  for await (const outcome of outcomes) {
    if (isExiting()) throw new Error("The run was cut short.");
    if ("error" in outcome) report("error", outcome.error.message);
    for (const { code, message } of "result" in outcome ? outcome.result.warnings : []) {
      counts.set(code, (counts.get(code) ?? 0) + 1);
      if (counts.get(code)! <= WARNINGS_SHOWN) warn(outcome.place ? `${outcome.place}: ${message}` : message);
    }
    watcher.note(outcome);
    if (!watcher.streamed) await results.write(outcome);
  }
  for (const [code, count] of counts) {
    if (count > WARNINGS_SHOWN) warn(`${code} came ${counted(count - WARNINGS_SHOWN, "more time")}.`);
  }
  await results.finish();
}

/** Shows the progress of `work`, and saves the finished rows if an error or a signal stops it. */
async function supervise(work: () => Promise<void>, flags: RunFlags, results: Results): Promise<void> {
  const stopProgress = await showRowProgress(results, flags, new RowReader(flags).names);
  const unregister = onEarlyExit(async (signal) => {
    stopProgress();
    await results.abandon();
    if (signal && results.resumable) inform(`Stopped after ${counted(results.rows, "row")}. Go on with --resume.`);
  });
  try {
    await work();
  } catch (error) {
    await results.abandon();
    throw error;
  } finally {
    unregister();
    stopProgress();
  }
}

/** `openQueue` gives the runner for --queue. */
export async function generate(
  text: string | undefined,
  flags: RunFlags,
  openQueue: (url: string, seed: number) => Promise<Runner>,
): Promise<void> {
  if (flags.queue !== undefined) {
    if (flags.explain !== undefined) refuseUsage("--explain draws a search that runs here. Remove it, or --queue.");
    if (flags.stream) refuseUsage("--stream shows a search that runs here. Remove it, or --queue.");
    const idle = (["threads", "batch", "maxMemory", "promptCache"] as const).find((name) => flags[name] !== undefined);
    if (idle) refuseUsage(`With --queue, ${flagOf(idle)} is each worker's own. Give it to steerbeam worker.`);
  }
  if (flags.overwrite && (flags.output ?? "-") === "-" && flags.explain === undefined) {
    refuseUsage("--overwrite is for the file of --output or --explain. Name one, or leave it out.");
  }
  const all = await openInputs(text, flags);
  const watcher = await Watcher.open(flags);
  const results = await Results.open(flags);
  const inputs = await results.remaining(all);
  if (results.rows > 0) inform(`${flags.output} has ${inputs ? "the first" : "all"} ${counted(results.rows, "row")}.`);
  if (inputs) {
    const adjust = (options: GenerateOptions) => watcher.adjust(seeded(options, results.seed));
    const runner =
      flags.queue === undefined
        ? localRunner(await Job.load(flags), flags.batch, adjust, flags.stream ? watcher.show : undefined)
        : await openQueue(flags.queue, results.seed);
    const work = () => writeAll(outcomesFrom(inputs, runner), results, watcher);
    await supervise(work, flags, results).finally(() => runner.dispose());
  } else await results.finish();
  await watcher.writePage();
  reportFailures(results);
}
