import { constants, fstatSync, type Stats } from "node:fs";
import { access, type FileHandle, open, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { SteerbeamError } from "@steerbeam/metrics";
import { fileError } from "./file-error.js";
import { isTextFile } from "./folder.js";

export interface Output {
  /** Writes `line` and a line break. */
  write(line: string): Promise<void>;
  close(): Promise<void>;
}

export interface OutputOptions {
  /** The files that the command reads, with "-" for standard input. */
  readonly inputs: readonly string[];
  readonly overwrite?: boolean | undefined;
  /** Whether --resume could go on with the file, if it exists. */
  readonly resumable?: boolean;
}

export const statOf = (path: string): Promise<Stats | undefined> => stat(path).catch(() => undefined);

/** The same for every name of a file. Windows numbers its files past what a double can tell apart. */
async function identityOf(file: string | number): Promise<string | undefined> {
  try {
    const exact = { bigint: true } as const;
    const { dev, ino } = typeof file === "number" ? fstatSync(file, exact) : await stat(file, exact);
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}

export const identitiesOf = (inputs: readonly string[]) =>
  Promise.all(inputs.map((input) => identityOf(input === "-" ? 0 : input)));

/** Compares files, not paths, so that a link or a redirected standard input is caught too. */
async function refuseInputs(name: string, file: string | number, inputs: readonly string[]): Promise<void> {
  const identity = await identityOf(file);
  if (identity !== undefined && (await identitiesOf(inputs)).includes(identity)) {
    throw new SteerbeamError("CONFLICTING_OPTIONS", `${name} is also an input. Write to another file.`);
  }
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

/** Refuses an output that cannot or must not be written. It touches nothing, so it can come before long work. */
export async function checkOutput(path: string, { inputs, overwrite, resumable }: OutputOptions): Promise<void> {
  // With `>> in.jsonl`, a run would read its own results as further rows, without end.
  if (path === "-") return fstatSync(1).isFile() ? refuseInputs("Standard output", 1, inputs) : undefined;
  await refuseAmongTexts(path, inputs);
  const existing = await statOf(path);
  if (existing?.isDirectory()) throw fileError("write", path, { code: "EISDIR" });
  if (existing?.isFile()) await refuseInputs(path, path, inputs);
  // A pipe or a device, such as /dev/null, holds nothing that could be lost.
  if (existing?.isFile() && !overwrite) refuseExisting(path, resumable);
  await access(existing ? path : `${dirname(path)}/`, constants.W_OK).catch((cause) => {
    throw fileError("write", path, cause);
  });
}

/** Its errors are handled once for the process, by `watchStandardStreams`. */
const STANDARD_OUTPUT: Output = {
  write: (line) => new Promise((resolve) => process.stdout.write(`${line}\n`, () => resolve())),
  close: async () => {},
};

/** Checks a file now and opens it at the first line, so a run that fails early leaves it as it was. "-" is stdout. */
export async function openOutput(path: string, options: OutputOptions): Promise<Output> {
  await checkOutput(path, options);
  if (path === "-") return STANDARD_OUTPUT;
  const mode = options.overwrite || (await statOf(path)) ? "w" : "wx";
  const fail = (cause: NodeJS.ErrnoException): never => {
    throw cause.code === "EEXIST" ? refuseExisting(path) : fileError("write", path, cause);
  };
  let file: FileHandle | undefined;
  return {
    async write(line) {
      file ??= await open(path, mode).catch(fail);
      await file.writeFile(`${line}\n`).catch(fail);
    },
    close: async () => file?.close().catch(fail),
  };
}

export async function writeLines(path: string, lines: Iterable<string>, options: OutputOptions): Promise<void> {
  const output = await openOutput(path, options);
  for (const line of lines) await output.write(line);
  await output.close();
}
