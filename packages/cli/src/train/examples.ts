// What the trainers share: their flags, the check of their paths, and the reading of examples.
import { SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { inputName } from "../io/bytes.js";
import type { Row } from "../io/entry.js";
import { extend, numbered } from "../io/items.js";
import { checkOutput } from "../io/output.js";
import { type ReadOptions, readRows } from "../io/read.js";
import type { ReadFlags } from "../io/read-flags.js";
import { loadOptionsOf, type ModelFlags } from "../model-options.js";
import { showProgress } from "../progress.js";

export interface TrainFlags extends ModelFlags, ReadFlags {
  readonly model?: string;
  readonly field?: string;
  readonly referenceField?: string;
  readonly validation?: string;
  readonly test?: string;
  readonly seed?: number;
  readonly output: string;
  readonly overwrite?: boolean;
  readonly json?: boolean;
}

/** The options that every trainer takes. */
export const trainerOptions = (flags: TrainFlags) => ({
  ...loadOptionsOf(flags),
  seed: flags.seed,
  onTraining: showProgress,
});

/** Refuses, before any row is read, an output that could not be written or that would replace an input. */
export async function checkPaths(training: readonly string[], { validation, test, output, overwrite }: TrainFlags) {
  const inputs = training.concat(validation ?? [], test ?? []);
  if (inputs.filter((path) => path === "-").length > 1) refuseUsage("Only one input can be standard input.");
  if (output === "-") refuseUsage("The report goes to standard output. Give --output a file.");
  await checkOutput(output, { inputs, overwrite });
}

/** A bad row ends the run, since nothing would show that training used fewer rows than were meant. */
export async function collectExamples<Example>(
  path: string,
  flags: TrainFlags,
  names: ReadOptions["names"],
  examplesOf: (row: Row) => readonly Example[],
  ifNone = "has no rows. Give sources with their references.",
): Promise<Example[]> {
  const examples: Example[] = [];
  const items = numbered(readRows(path, flags, { names }));
  for await (const item of extend(items, ({ row }) => ({ found: examplesOf(row) }))) {
    if ("error" in item) {
      const { code, message } = item.error;
      // The reader's own errors name the file already.
      throw message.startsWith(item.place!) ? new SteerbeamError(code, `${inputName(path)}, ${message}`) : item.error;
    }
    examples.push(...item.found);
  }
  if (examples.length > 0) return examples;
  throw new SteerbeamError("EMPTY_INPUT", `${inputName(path)} ${ifNone}`);
}
