// The training steps of the replications. Each is skipped if its result is already on disk.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLI, inRoot } from "../../tools/support/paths.ts";
import { pythonFor, runToStderr } from "../../tools/support/python.ts";

/** By name, without the dashes. */
type Flags = Readonly<Record<string, string | number | readonly string[] | undefined>>;

const argumentsOf = (flags: Flags): string[] =>
  Object.entries(flags).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, ...[value].flat().map(String)],
  );

const readJson = <Json>(path: string) => JSON.parse(readFileSync(path, "utf8")) as Json;

/** The report is saved last, so that it marks a finished step. */
export async function once<Report>(reportFile: string, work: () => Report | Promise<Report>): Promise<Report> {
  if (!existsSync(reportFile)) writeFileSync(reportFile, `${JSON.stringify(await work(), null, 2)}\n`);
  return readJson(reportFile);
}

/** Runs `steerbeam train KIND`, and returns its report. */
export function train<Report>(kind: string, reportFile: string, flags: () => Flags): Promise<Report> {
  return once(reportFile, () => {
    const command = [CLI, "train", kind, ...argumentsOf(flags()), "--overwrite", "--json"];
    return JSON.parse(String(execFileSync(process.execPath, command, { stdio: ["ignore", "pipe", 2] }))) as Report;
  });
}

/** Runs tools/finetune into the folder `output`, and returns the record that it writes last. */
export function fineTune(output: string, flags: () => Flags): unknown {
  const record = join(output, "finetune.json");
  if (!existsSync(record)) {
    rmSync(output, { recursive: true, force: true });
    const script = inRoot("tools/finetune/finetune.py");
    runToStderr(pythonFor("tools/finetune"), [script, ...argumentsOf({ ...flags(), output })]);
  }
  return readJson(record);
}
