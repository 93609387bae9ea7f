// What a run shows besides its results: a plan's sentences as they are committed, and the page of --explain.
import { resolve } from "node:path";
import type { GenerateOptions, GenerateResult, StructureOptions, TextStream } from "@steerbeam/decoding";
import { refuseUsage } from "../exit.js";
import { type Explained, explanationPage } from "../explain/page.js";
import { checkOutput, type OutputOptions, writeLines } from "../io/output.js";
import type { WriteFlags } from "../io/write.js";
import { printable, warn } from "../messages.js";
import type { GenerationFlags } from "./flags.js";
import { filesOf } from "./flags.js";
import type { Outcome } from "./inputs.js";
import { forTerminal } from "./terminal.js";

export type WatchFlags = GenerationFlags & WriteFlags & { readonly explain?: string; readonly stream?: boolean };

/** A page of more would be too slow to open, and too long to read. */
const MOST_EXPLAINED = 20;

export class Watcher {
  /** Whether the output has been shown already, as it was written. */
  streamed = false;
  readonly #explained: Explained[] = [];
  #asked = 0;

  private constructor(
    private readonly flags: WatchFlags,
    private readonly files: OutputOptions,
  ) {}

  /** Refuses a page that could not be written, before any work. */
  static async open(flags: WatchFlags): Promise<Watcher> {
    const { explain, output = "-" } = flags;
    const files = { inputs: filesOf(flags), overwrite: flags.overwrite };
    const { json, outputFormat = "text", best = 1 } = flags;
    const isPlain = flags.input === undefined && output === "-" && !json && outputFormat === "text" && best === 1;
    if (flags.stream && !isPlain) {
      refuseUsage("--stream prints one plain text. Remove it, or --input, --output, --best and any format.");
    }
    if (explain !== undefined) {
      if (explain === "-" || resolve(explain) === resolve(output))
        refuseUsage("--explain needs a file of its own, such as search.html.");
      await checkOutput(explain, files);
    }
    return new Watcher(flags, files);
  }

  /** Adds what it needs to each input's options, which must come in the inputs' order. */
  readonly adjust = (options: GenerateOptions): GenerateOptions => {
    const { explain, input, output = "-", json, outputFormat = "text", best = 1 } = this.flags;
    const { structure } = options;
    const toTerminal = output === "-" && process.stdout.isTTY && !json && outputFormat === "text";
    // Verdicts come with the finished text.
    const checked = options.grounded && options.checker !== "none";
    const streams = structure && !checked && toTerminal && input === undefined && best === 1 && !this.flags.stream;
    const onSentence: StructureOptions["onSentence"] = (sentence, constraints) => {
      this.streamed = true;
      console.log(forTerminal({ text: sentence.text, constraints, sentences: [sentence] }, structure!.plan));
    };
    return {
      ...options,
      explain: explain !== undefined && this.#asked++ < MOST_EXPLAINED,
      structure: streams ? { ...structure, onSentence } : structure,
    };
  };

  /** For --stream. */
  readonly show = async (stream: TextStream): Promise<GenerateResult> => {
    this.streamed = true;
    for await (const { text } of stream) process.stdout.write(process.stdout.isTTY ? printable(text) : text);
    process.stdout.write("\n");
    return stream.result;
  };

  note(outcome: Outcome): void {
    if ("result" in outcome && outcome.result.explanation) this.#explained.push(outcome);
  }

  async writePage(): Promise<void> {
    const { explain, model } = this.flags;
    if (explain === undefined || this.#explained.length === 0) return;
    await writeLines(explain, [explanationPage(model, this.#explained)], this.files);
    if (this.#asked > MOST_EXPLAINED) warn(`${explain} shows only the first ${MOST_EXPLAINED} rows.`);
  }
}
