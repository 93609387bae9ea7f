// An output file that can be resumed. A record beside it says how much of it is complete, and what made it.
import { createHash } from "node:crypto";
import {
  closeSync,
  constants,
  createReadStream,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/metrics";
import { z } from "zod";
import { fileError } from "./file-error.js";
import { checkOutput, type OutputOptions, statOf } from "./output.js";

const count = z.int().min(0);

/** Windows refuses for a moment while a virus scanner has either file open, which must not end a long run. */
function replace(draft: string, path: string, tries = 50): void {
  try {
    renameSync(draft, path);
  } catch (error) {
    if (process.platform !== "win32" || tries === 1) throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    replace(draft, path, tries - 1);
  }
}

const progressSchema = z.object({
  rows: count,
  failed: count,
  /** A digest of the input's rows that are done. */
  input: z.string(),
  /** A CSV file's header. */
  columns: z.array(z.string()).readonly().optional(),
});

const recordSchema = z.object({
  format: z.literal("steerbeam-run"),
  version: z.literal(1),
  fingerprint: z.record(z.string(), z.string()).readonly(),
  seed: count,
  finished: z.boolean(),
  bytes: count,
  sha256: z.string(),
  progress: progressSchema,
});

export type Progress = z.infer<typeof progressSchema>;
export type RunRecord = z.infer<typeof recordSchema>;

/** The most work that a kill can cost, beside the rows that were under way. */
const SAVE_MS = 250;

export const recordPathOf = (output: string) => `${output}.resume`;

export function refuseResume(output: string, reason: string, fix = ""): never {
  const message = `Cannot resume ${output}: ${reason}. ${fix}To start again, give --overwrite in place of --resume.`;
  throw new SteerbeamError("CANNOT_RESUME", message);
}

/** The record of the run that wrote `output`, or `undefined` if nothing has been written. */
export async function readRecord(output: string): Promise<RunRecord | undefined> {
  const path = recordPathOf(output);
  const stats = await statOf(output);
  if (!stats) return undefined;
  if (!(await statOf(path)))
    return stats.size === 0 ? undefined : refuseResume(output, `its record, ${path}, is missing`);
  const text = await readFile(path, "utf8").catch((cause) => Promise.reject(fileError("read", path, cause)));
  try {
    return recordSchema.parse(JSON.parse(text));
  } catch {
    return refuseResume(output, `its record, ${path}, is damaged or from another version of Steerbeam`);
  }
}

/** Refuses an output or a record that must not be written over. With `resume`, it gives the record to resume from. */
export async function checkRecord(output: string, { inputs, overwrite, resume }: OutputOptions & { resume?: boolean }) {
  const path = recordPathOf(output);
  const stats = await statOf(path);
  // Some other file may have the record's name.
  const text = stats?.isFile() && stats.size < 2 ** 24 ? await readFile(path, "utf8").catch(() => "") : "";
  const resumable = text.includes('"steerbeam-run"');
  await checkOutput(output, { inputs, overwrite: overwrite || resume, resumable });
  const record = resume ? await readRecord(output) : undefined;
  await checkOutput(path, { inputs, overwrite: overwrite || resumable });
  return record;
}

/** Differs once anything has made, removed or written to the file. */
export function stampOf(path: string): string {
  try {
    const { size, mtimeMs } = statSync(path);
    return `${size} ${mtimeMs}`;
  } catch {
    return "";
  }
}

/**
 * Writes are synchronous, so that a signal's handler never finds half a row. Each is made only if the file is as this run
 * left it, so that of two runs on one output, one stops. A lock would do the same, but would outlive a kill.
 */
export class Journal {
  readonly #hash = createHash("sha256");
  #bytes = 0;
  /** Bytes past `#bytes` that a failed write left. */
  #stray = 0;
  #file: number | undefined;
  /** Some file systems count no links, even to a file that has a name. */
  #linked = false;
  #timer: NodeJS.Timeout | undefined;
  #failure: unknown;
  #saves = 0;
  #closed = false;

  /**
   * Touches nothing before the first row. `stamp` is the file's from before it was checked. `progress` is asked for at
   * each save, and must match what was appended.
   */
  constructor(
    private readonly path: string,
    private readonly stamp: string,
    private readonly run: Pick<RunRecord, "fingerprint" | "seed">,
    private readonly progress: () => Progress,
  ) {}

  /** Resumes from `record`, if the output still begins with what that describes. */
  async restore({ bytes, sha256, finished }: RunRecord): Promise<void> {
    try {
      if (bytes > 0)
        for await (const chunk of createReadStream(this.path, { end: bytes - 1 })) this.#hash.update(chunk);
    } catch (cause) {
      throw fileError("read", this.path, cause);
    }
    const size = (await statOf(this.path))?.size ?? 0;
    if (this.#hash.copy().digest("hex") !== sha256 || size < bytes || (finished && size > bytes)) {
      refuseResume(this.path, "it has been changed since the run wrote it");
    }
    this.#bytes = bytes;
  }

  /** Call it before `progress` counts these lines. */
  append(lines: readonly string[]): void {
    if (this.#failure) throw this.#failure;
    const bytes = Buffer.from(`${lines.join("\n")}\n`);
    this.#guarded(() => {
      const file = this.#open();
      for (let at = 0; at < bytes.length; this.#stray = at) {
        at += writeSync(file, bytes, at, bytes.length - at, this.#bytes + at);
      }
    });
    this.#stray = 0;
    this.#hash.update(bytes);
    // The first rows are saved at once, so that even a run that is killed again and again makes progress.
    this.#timer ??= setTimeout(() => this.#saveLater(), this.#saves++ === 0 ? 0 : SAVE_MS);
    this.#bytes += bytes.length;
  }

  /** Saves the complete rows, and removes any part of a row that a full disk left. */
  close(finished: boolean): void {
    clearTimeout(this.#timer);
    if (this.#closed || (this.#file === undefined && !finished)) return;
    this.#closed = true;
    this.#guarded(() => {
      const file = this.#open();
      ftruncateSync(file, this.#bytes);
      this.#save(finished);
      closeSync(file);
    });
  }

  #open(): number {
    this.#checkUntouched();
    if (this.#file !== undefined) return this.#file;
    // The record comes first: an output without one could not be told from an unrelated file.
    this.#save(false);
    this.#file = openSync(this.path, constants.O_WRONLY | constants.O_CREAT);
    ftruncateSync(this.#file, this.#bytes);
    this.#linked = fstatSync(this.#file).nlink > 0;
    return this.#file;
  }

  #checkUntouched(): void {
    if (this.#file === undefined) {
      if (stampOf(this.path) === this.stamp) return;
    } else {
      const { size, nlink } = fstatSync(this.#file);
      if (size === this.#bytes + this.#stray && (nlink > 0 || !this.#linked)) return;
    }
    const message = `Something else has changed ${this.path} during this run, which leaves it as it is.`;
    throw new SteerbeamError("OUTPUT_CHANGED", `${message} If that is another run, let it finish.`);
  }

  #saveLater(): void {
    this.#timer = undefined;
    try {
      this.#guarded(() => this.#save(false));
    } catch (error) {
      this.#failure = error;
    }
  }

  /** The output reaches the disk before the record that describes it, and a record is replaced whole or not at all. */
  #save(finished: boolean): void {
    if (!this.#closed) this.#checkUntouched();
    if (this.#file !== undefined) fdatasyncSync(this.#file);
    const record: RunRecord = {
      format: "steerbeam-run",
      version: 1,
      ...this.run,
      finished,
      bytes: this.#bytes,
      sha256: this.#hash.copy().digest("hex"),
      progress: this.progress(),
    };
    const draft = `${recordPathOf(this.path)}.tmp`;
    try {
      rmSync(draft, { force: true });
      writeFileSync(draft, `${JSON.stringify(record, null, 2)}\n`, { flag: "wx", flush: true });
      replace(draft, recordPathOf(this.path));
    } finally {
      rmSync(draft, { force: true });
    }
  }

  #guarded(step: () => void): void {
    try {
      step();
    } catch (cause) {
      if (cause instanceof SteerbeamError) throw cause;
      const { code, message } = fileError("write", this.path, cause);
      throw new SteerbeamError(code, this.#bytes > 0 ? `${message} Then go on with --resume.` : message, { cause });
    }
  }
}
