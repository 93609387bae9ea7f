import { once } from "node:events";
import { constants, fstatSync, type Stats } from "node:fs";
import { access, open, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { SteerbeamError } from "@steerbeam/metrics";
import { fileError } from "./file-error.js";
import { isTextFile } from "./folder.js";

export interface Output {
  /** Writes `line` and a line break. Resolves when there is room for more. */
  write(line: string): Promise<void>;
  /** Resolves when everything is written. */
  close(): Promise<void>;
}

export interface OutputOptions {
  /** The files that the command reads, with "-" for standard input. */
  readonly inputs: readonly string[];
  readonly overwrite?: boolean | undefined;
  /** Whether --resume could go on with the file, if it exists. */
  readonly resumable?: boolean;
}

export async function statOf(path: string): Promise<Stats | undefined> {
  try {
    return path === "-" ? fstatSync(0) : await stat(path);
  } catch {
    return undefined;
  }
}

/** Compares files, not paths, so that a link or a redirected standard input is caught too. */
async function refuseInputs(path: string, target: Stats, inputs: readonly string[]): Promise<void> {
  for (const input of await Promise.all(inputs.map(statOf))) {
    if (input?.dev === target.dev && input.ino === target.ino) {
      throw new SteerbeamError("CONFLICTING_OPTIONS", `${path} is also an input. Write to another file.`);
    }
  }
}

/** With `>> in.jsonl`, a run would read its own results as further rows, without end. */
async function checkStandardOutput(inputs: readonly string[]): Promise<void> {
  const target = fstatSync(1);
  if (target.isFile()) await refuseInputs("Standard output", target, inputs);
}

/** A text file in a folder that is read would be one of its rows, now or in the next run. */
async function refuseAmongTexts(path: string, inputs: readonly string[]): Promise<void> {
  const real = (each: string) => realpath(each).catch(() => undefined);
  const target = (await real(path)) ?? join((await real(dirname(path))) ?? "", basename(path));
  if (!isTextFile(target)) return;
  for (const input of inputs) {
    if (target.startsWith(`${await real(input)}${sep}`) && !(await statOf(join(input, "config.json")))) {
      throw new SteerbeamError("CONFLICTING_OPTIONS", `${path} is among the texts in ${input}. Write it elsewhere.`);
    }
  }
}

function refuseExisting(path: string, resumable = false): never {
  const ways = `--overwrite to replace it${resumable ? " or --resume to go on with it" : ""}`;
  throw new SteerbeamError("OUTPUT_EXISTS", `${path} exists. Add ${ways}, or name another file.`);
}

/** Fails where `openOutput` would, but touches nothing: for a file that is written only after long work. */
export async function checkOutput(path: string, { inputs, overwrite, resumable }: OutputOptions): Promise<void> {
  if (path === "-") return checkStandardOutput(inputs);
  await refuseAmongTexts(path, inputs);
  const existing = await statOf(path);
  if (existing?.isDirectory()) throw fileError("write", path, { code: "EISDIR" });
  if (existing?.isFile()) {
    await refuseInputs(path, existing, inputs);
    if (!overwrite) refuseExisting(path, resumable);
  }
  await access(existing ? path : `${dirname(path)}/`, constants.W_OK).catch((cause) => {
    throw fileError("write", path, cause);
  });
}

function outputTo(stream: Writable, name: string, finish: () => Promise<void>): Output {
  const fail = (cause: unknown) => {
    throw fileError("write", name, cause);
  };
  return {
    async write(line) {
      if (stream.errored) fail(stream.errored);
      if (!stream.write(`${line}\n`)) await once(stream, "drain").catch(fail);
    },
    close: () => finish().catch(fail),
  };
}

/** As `openOutput`, but the file is only checked now. A run that fails before its first line leaves it as it was. */
export async function reserveOutput(path: string | undefined, options: OutputOptions): Promise<Output> {
  await checkOutput(path ?? "-", options);
  let output: Output | undefined;
  return {
    async write(line) {
      output ??= await openOutput(path, options);
      await output.write(line);
    },
    close: async () => output?.close(),
  };
}

/** Opens a file for lines, or standard output for `undefined` or "-". */
export async function openOutput(path: string | undefined, { inputs, overwrite }: OutputOptions): Promise<Output> {
  if (path === undefined || path === "-") {
    const flush = () => new Promise<void>((resolve) => process.stdout.write("", () => resolve()));
    return outputTo(process.stdout, "standard output", flush);
  }
  await refuseAmongTexts(path, inputs);
  const existing = await statOf(path);
  if (existing?.isFile()) await refuseInputs(path, existing, inputs);
  // A pipe or a device, such as /dev/null, holds nothing that could be lost.
  const replace = overwrite || (existing !== undefined && !existing.isFile());
  const file = await open(path, replace ? "w" : "wx").catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "EEXIST") throw fileError("write", path, cause);
    return refuseExisting(path);
  });
  const stream = file.createWriteStream({ highWaterMark: 2 ** 18 });
  // A failure surfaces in the next `write` or in `close`.
  stream.on("error", () => {});
  return outputTo(stream, path, () => finished(stream.end()));
}
