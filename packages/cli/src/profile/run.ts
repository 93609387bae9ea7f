import { resolve } from "node:path";
import { describeMachine } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { EXIT, refuseUsage } from "../exit.js";
import { filesOf } from "../generate/flags.js";
import { checkOutput, type OutputOptions, writeLines } from "../io/output.js";
import { inform } from "../messages.js";
import { Child } from "../rpc.js";
import { VERSION } from "../version.js";
import { baselineAt, compare } from "./compare.js";
import { DEFAULT_THRESHOLD, labelOf, type Point, type ProfileFlags, pointsOf, settingsAt } from "./flags.js";
import { measure } from "./measure.js";
import { asPage } from "./page.js";
import { rankingOf } from "./ranking.js";
import { FORMAT, type Measurement, measurementsOf, type Profile, readProfile } from "./saved.js";
import { asText, sectionsOf } from "./sections.js";
import type { Run } from "./summary.js";
import { traceLines } from "./trace.js";
import { generationFlagsOf, openWorkload } from "./workload.js";

async function checkFiles({ output, trace, html }: ProfileFlags, options: OutputOptions): Promise<void> {
  const paths = [output, trace, html].filter((path) => path !== undefined);
  if (options.overwrite && paths.length === 0) {
    refuseUsage("--overwrite is for the file of --output, --trace or --html. Name one, or leave it out.");
  }
  if (paths.includes("-")) refuseUsage("The report goes to standard output. Name a file, or use --json.");
  if (new Set(paths.map((path) => resolve(path))).size < paths.length) {
    refuseUsage("--output, --trace and --html each need a file of their own.");
  }
  for (const path of paths) await checkOutput(path, options);
}

/** Measures in a process of its own, so that a point of a sweep inherits no memory or warm code from the one before. */
const measureApart: typeof measure = (flags, point, ...rest) => {
  const onEnd = (how: string) =>
    new SteerbeamError("RUNTIME_FAILED", `The run of ${labelOf(point)} ended with ${how}. Try it without --sweep.`);
  const child = new Child<{ measure: typeof measure }>(new URL("measure.js", import.meta.url), onEnd);
  return child.call.measure(flags, point, ...rest).finally(() => child.stop());
};

async function measureAll(text: string | undefined, flags: ProfileFlags, points: readonly Point[]) {
  const workloadAt = await openWorkload(text, settingsAt(flags, points[0]!));
  let reported = new Set<string>();
  const measurements: Measurement[] = [];
  const traced: { label: string; run: Run }[] = [];
  const measureAt = async (point: Point, operators: boolean) => {
    const workload = workloadAt(settingsAt(flags, point));
    const measured = await (points.length > 1 ? measureApart : measure)(
      { ...flags, operators },
      point,
      workload,
      reported,
    );
    reported = measured.reported;
    return measured;
  };
  for (const [index, point] of points.entries()) {
    if (flags.sweep) console.error(`Measuring ${labelOf(point)} (${index + 1} of ${points.length})`);
    const { measurement, lastRun } = await measureAt(point, flags.operators && index === 0);
    measurements.push(measurement);
    if (flags.trace !== undefined) traced.push({ label: `${flags.model} ${labelOf(point)}`.trim(), run: lastRun });
  }
  const profile = profileOf(measurements, flags.sweep !== undefined);
  // One repeat names no winner anyway.
  if (points.length === 1 || flags.repeats === 1) return { profile, traced };
  console.error(`Measuring ${labelOf(points[0]!)} again, to see whether the machine's speed has drifted`);
  const speeds = [profile, (await measureAt(points[0]!, false)).measurement].map((each) => each.tokensPerSecond);
  return { profile: { ...profile, drift: Math.max(...speeds) / Math.min(...speeds) - 1 || 0 }, traced };
}

function profileOf(measurements: Measurement[], swept: boolean): Profile {
  const { system, cpu, threads, onnxRuntime } = describeMachine();
  const { platform, memoryBytes, node } = system;
  return {
    ...FORMAT,
    created: new Date().toISOString(),
    machine: { cpu: cpu.model, kernels: cpu.kernels, cores: threads.available, memoryBytes, platform },
    versions: { steerbeam: VERSION, onnxRuntime: onnxRuntime.version, node },
    ...measurements[0]!,
    sweep: swept ? measurements : undefined,
  };
}

export async function runProfile(text: string | undefined, flags: ProfileFlags): Promise<void> {
  const { load } = flags;
  if (flags.threshold !== undefined && flags.compare === undefined) refuseUsage("--threshold needs --compare.");
  if (load !== undefined && text !== undefined) {
    refuseUsage("--load makes no run, so it takes no text. To compare two profiles, name the baseline with --compare.");
  }
  const points = load === undefined ? pointsOf(flags) : [];
  for (const point of points) generationFlagsOf(settingsAt(flags, point));
  const files = { inputs: filesOf(flags).concat(load ?? [], flags.compare ?? []), overwrite: flags.overwrite };
  await checkFiles(flags, files);
  const baseline = flags.compare === undefined ? undefined : await readProfile(flags.compare);
  if (baseline) for (const point of points) baselineAt(baseline, point);

  const { profile, traced } =
    load === undefined ? await measureAll(text, flags, points) : { profile: await readProfile(load), traced: [] };
  const comparison = baseline && compare(baseline, profile, (flags.threshold ?? DEFAULT_THRESHOLD) / 100);
  const json = JSON.stringify({ ...profile, ranking: rankingOf(profile), comparison });

  // Files come first, as a reader that leaves the pipe early ends the process.
  const save = (path: string, lines: Iterable<string>) =>
    writeLines(path, lines, files).then(() => inform(`Wrote ${path}.`));
  try {
    if (flags.output !== undefined) await save(flags.output, [json]);
    if (flags.trace !== undefined) await save(flags.trace, traceLines(traced));
    if (flags.html !== undefined) await save(flags.html, [await asPage(profile, comparison)]);
  } finally {
    await writeLines("-", [flags.json ? json : asText(sectionsOf(profile, comparison))], files);
  }
  const failed = load === undefined && measurementsOf(profile).some(({ inputs }) => inputs.failed > 0);
  if (failed) process.exitCode = EXIT.failed;
  else if (comparison?.regression) process.exitCode = EXIT.regression;
}
