// Where a run's outcomes go, and how many there have been. For a file of rows it keeps the journal that --resume reads.
import { createHash, randomInt } from "node:crypto";
import { refuseUsage } from "../exit.js";
import { inputName, peek } from "../io/bytes.js";
import type { Failure } from "../io/items.js";
import { checkRecord, Journal, type Progress, type RunRecord, refuseResume, stampOf } from "../io/journal.js";
import { type Output, openOutput, statOf } from "../io/output.js";
import { onOneLine, outputFormatOf, RowEncoder, type WriteFlags } from "../io/write.js";
import { listed, showStatus, warn } from "../messages.js";
import { VERSION } from "../version.js";
import { differences, runFingerprint, VERSION_KEY } from "./fingerprint.js";
import { type Controls, controlsOf, filesOf, type GenerationFlags } from "./flags.js";
import type { Input, Inputs, Outcome } from "./inputs.js";
import { resultRow } from "./json-row.js";
import { forTerminal } from "./terminal.js";

export interface ResultFlags extends GenerationFlags, WriteFlags {
  readonly resume?: boolean;
}

/** Whether the output is a file that can be resumed, and not a pipe or a device. */
async function isResumable({ input, output = "-" }: ResultFlags): Promise<boolean> {
  if (input === undefined || /^(-$|\/dev\/(std|fd\/)|\/proc\/)/.test(output)) return false;
  return (await statOf(output))?.isFile() ?? true;
}

function plainText(outcome: Outcome, flags: ResultFlags, terminal: boolean): string {
  if ("error" in outcome) return "";
  const outputs = [outcome.result, ...outcome.result.alternatives];
  if (terminal) return outputs.map((output) => forTerminal(output)).join("\n\n");
  // A file's rows take one line each, so that lines and rows stay aligned.
  const oneLine = flags.input !== undefined || outputs.length > 1;
  return outputs.map(({ text }) => (oneLine ? onOneLine(text) : text)).join("\n");
}

export class Results {
  /** The rows in the output, including those from before a resume. */
  rows = 0;
  failed = 0;
  /** For sampling without --seed. A resumed run keeps it. */
  seed = randomInt(2 ** 32);

  readonly #flags: ResultFlags;
  readonly #format: ReturnType<typeof outputFormatOf>;
  readonly #shared: Controls;
  readonly #encoder: RowEncoder;
  readonly #terminal: boolean;
  readonly #inputs = createHash("sha256");
  /** Outcomes whose lines the encoder has yet to give. */
  #waiting: Outcome[] = [];
  #record: RunRecord | undefined;
  #target!: Journal | Output;

  private constructor(flags: ResultFlags) {
    const toFile = (flags.output ?? "-") !== "-";
    this.#flags = flags;
    this.#format = outputFormatOf(flags);
    this.#shared = controlsOf(flags);
    this.#terminal = !toFile && process.stdout.isTTY;
    this.#encoder = new RowEncoder(this.#format, { toFile, text: (row) => row.text as string });
  }

  /** Makes every check, and writes nothing yet. */
  static async open(flags: ResultFlags): Promise<Results> {
    const results = new Results(flags);
    if (results.#format === "text" && flags.input !== undefined && (flags.best ?? 1) > 1) {
      refuseUsage("Plain output has one line for each row. With --best, add --json.");
    }
    if (flags.resume && flags.overwrite) refuseUsage("Give --resume or --overwrite, not both.");
    if (await isResumable(flags)) results.#target = await results.#openJournal(flags.input!, flags.output!);
    else if (flags.resume) refuseUsage("--resume goes on with a file. Give --input, and a file for --output.");
    else
      results.#target = await openOutput(flags.output ?? "-", { inputs: filesOf(flags), overwrite: flags.overwrite });
    return results;
  }

  get resumable(): boolean {
    return this.#target instanceof Journal;
  }

  /** The inputs that an earlier run has not done, or `undefined` if there are none. */
  async remaining(inputs: Inputs): Promise<Inputs | undefined> {
    const record = this.#record;
    if (!record) return inputs;
    const { rows, failed, input: digest } = record.progress;
    const { seen, all } = await peek(this.#skip(inputs, rows), () => true);
    const { [VERSION_KEY]: began, "the input": content } = record.fingerprint;
    // Another release may read some values differently. A file's content has been compared already, but not a stream's.
    const isSame = this.#progress().input === digest || (began !== VERSION && content !== "stream");
    if (!isSame || (record.finished && seen.length > 0)) {
      refuseResume(this.#flags.output!, `the rows of ${inputName(this.#flags.input!)} have changed`);
    }
    if (began !== VERSION && seen.length > 0) {
      warn(`Steerbeam ${began} began this run, and this is ${VERSION}. The remaining rows may be worded differently.`);
    }
    this.rows = rows;
    this.failed = failed;
    return seen.length > 0 ? all : undefined;
  }

  /** Resolves when there is room for more. */
  async write(outcome: Outcome): Promise<void> {
    this.#waiting.push(outcome);
    const plain = this.#format === "text";
    const row = plain ? { text: plainText(outcome, this.#flags, this.#terminal) } : resultRow(outcome, this.#shared);
    await this.#put(this.#encoder.encode(row));
  }

  async finish(): Promise<void> {
    await this.#put(this.#encoder.flush());
    await this.#target.close(true);
  }

  /** For a run that was cut short. The reason for that matters more than a failure here. */
  async abandon(): Promise<void> {
    try {
      if (!this.resumable) await this.#put(this.#encoder.flush());
      await this.#target.close(false);
    } catch {}
  }

  async #openJournal(input: string, output: string): Promise<Journal> {
    const stamp = stampOf(output);
    const record = await checkRecord(output, { ...this.#flags, inputs: filesOf(this.#flags) });
    const fingerprint = { ...(await runFingerprint({ ...this.#flags, input })), "the output's format": this.#format };
    const changed = record ? differences(record.fingerprint, fingerprint).filter((key) => key !== VERSION_KEY) : [];
    if (changed.length > 0) {
      const what = `${listed(changed)} ${changed.length > 1 ? "have" : "has"} changed`;
      refuseResume(output, what, "Go back to what the run began with. ");
    }
    this.#record = record;
    this.seed = record?.seed ?? this.seed;
    this.#encoder.columns = record?.progress.columns;
    const journal = new Journal(output, stamp, { fingerprint, seed: this.seed }, () => this.#progress());
    if (record) await journal.restore(record);
    return journal;
  }

  async *#skip(inputs: Inputs, rows: number): AsyncGenerator<Input | Failure> {
    let skipped = 0;
    for await (const input of inputs) {
      if (skipped++ < rows) this.#noteInput(input);
      else yield input;
    }
  }

  #noteInput({ line, row }: Input | Failure): void {
    this.#inputs.update(JSON.stringify([line, row]));
  }

  #progress(): Progress {
    const { rows, failed } = this;
    // The encoder has its columns a moment before the file has its header.
    const columns = rows > 0 ? this.#encoder.columns : undefined;
    return { rows, failed, input: this.#inputs.copy().digest("hex"), columns };
  }

  #put(lines: readonly string[]): Promise<void> | undefined {
    if (lines.length === 0) return undefined;
    const target = this.#target;
    if (this.#terminal) showStatus("");
    const room = target instanceof Journal ? void target.append(lines) : target.write(lines.join("\n"));
    for (const outcome of this.#waiting.splice(0)) {
      this.rows++;
      if ("error" in outcome) this.failed++;
      if (this.resumable) this.#noteInput(outcome);
    }
    return room;
  }
}
