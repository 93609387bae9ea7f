// Progress on stderr: a status line in a terminal, and a line now and then in a pipe.
import type { LoadProgress } from "@steerbeam/decoding";
import { EXIT } from "./exit.js";
import { statOf } from "./io/output.js";
import { type ReadOptions, readRows } from "./io/read.js";
import type { ReadFlags } from "./io/read-flags.js";
import { counted, inform, report, showStatus } from "./messages.js";

const BAR_WIDTH = 24;
const REDRAW_MS = 250;
/** Between lines in a pipe. */
const QUIET_MS = 10_000;
/** Smaller downloads are over before a bar could be read. */
const WORTH_SHOWING = 5e6;

const bar = (share: number) => "■".repeat(Math.floor(BAR_WIDTH * Math.min(share, 1))).padEnd(BAR_WIDTH, "·");

let last = { stage: "", time: 0 };

/** Shows how much of a download, a build or a stage of training is done. */
export function showProgress(stage: string, share: number): void {
  const { isTTY } = process.stderr;
  const recent = stage === last.stage && performance.now() - last.time < (isTTY ? REDRAW_MS : QUIET_MS);
  if (recent && !(isTTY && share >= 1)) return;
  const percent = `${Math.floor(100 * share)}%`;
  if (isTTY) showStatus(share < 1 ? `${bar(share)} ${percent} ${stage}` : "");
  else inform(stage === last.stage ? `${stage}: ${percent}` : stage);
  last = { stage, time: performance.now() };
}

export function showLoadProgress() {
  return ({ stage, name, done, total }: LoadProgress): void => {
    if (stage !== "download") showProgress(`Building ${name} (once)`, done / total);
    else if (total >= WORTH_SHOWING) showProgress(`Downloading ${name} (${Math.round(total / 1e6)} MB)`, done / total);
  };
}

function duration(seconds: number): string {
  const minutes = Math.round(seconds / 60);
  if (seconds < 100) return `${Math.ceil(seconds)} s`;
  return minutes < 100 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

type Tally = Readonly<Record<"rows" | "failed", number>>;

/** `perSecond` is 0 before the first row, and `total` is unknown in a stream. */
export function progressLine({ rows, failed }: Tally, total: number | undefined, perSecond: number): string {
  const rate = (value: number) => (value < 10 ? value.toFixed(1) : Math.round(value).toLocaleString("en"));
  const parts = [
    total ? `${bar(rows / total)} ${rows.toLocaleString("en")} of ${counted(total, "row")}` : counted(rows, "row"),
  ];
  if (perSecond > 0) parts.push(perSecond < 1 ? `${rate(1 / perSecond)} s a row` : `${rate(perSecond)} rows/s`);
  if (perSecond > 0 && total) parts.push(`${duration(Math.max(total - rows, 0) / perSecond)} left`);
  if (failed > 0) parts.push(`${failed.toLocaleString("en")} failed`);
  return parts.join(", ");
}

/**
 * In a terminal, shows a run's rows, rate and time left until the returned function is called. `tally` is read at each
 * redraw. Unless the input is a stream, it is read a second time beside the run, to count its rows.
 */
export async function showRowProgress(
  tally: Tally,
  flags: ReadFlags & { input?: string },
  names: ReadOptions["names"],
) {
  const { input } = flags;
  if (input === undefined || !process.stderr.isTTY) return () => {};
  const stats = input === "-" ? undefined : await statOf(input);
  const start = { rows: tally.rows, time: performance.now() };
  let total: number | undefined;
  let stopped = false;
  const count = async () => {
    let seen = 0;
    for await (const _ of readRows(input, flags, { names, warn: () => {} })) {
      if (stopped) return;
      seen++;
    }
    total = seen;
  };
  // The run itself reports a file that cannot be read.
  if (stats?.isFile() || stats?.isDirectory()) count().catch(() => {});
  const timer = setInterval(() => {
    showStatus(progressLine(tally, total, (1000 * (tally.rows - start.rows)) / (performance.now() - start.time)));
  }, REDRAW_MS).unref();
  return () => {
    stopped = true;
    clearInterval(timer);
    showStatus("");
  };
}

/** Ends a run with the count of its failed rows, if there are any. */
export function reportFailures({ rows, failed }: Tally): void {
  if (failed === 0) return;
  report("error", `${failed.toLocaleString("en")} of ${counted(rows, "row")} failed.`);
  process.exitCode = EXIT.failed;
}
