import { type CopyExample, type CopyGateReport, checkHeadPath, trainCopyGate } from "@steerbeam/decoding/internal";
import { RowReader } from "../generate/rows.js";
import { columnOf, REFERENCE } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { readRows } from "../io/read.js";
import type { ReadFlags } from "../io/read-flags.js";
import { refuseRow } from "../io/row-text.js";
import { printable, report } from "../messages.js";
import { loadOptionsOf, type ModelFlags } from "../model-options.js";
import { showTrainingProgress } from "../progress.js";
import { collectExamples } from "./examples.js";
import { checkPaths } from "./paths.js";

interface Flags extends ModelFlags, ReadFlags {
  readonly model: string;
  readonly input: string;
  readonly validation?: string;
  readonly field?: string;
  readonly template?: string;
  readonly referenceField?: string;
  readonly maxSourceTokens?: number;
  readonly maxTokens?: number;
  readonly seed?: number;
  readonly output: string;
  readonly overwrite?: boolean;
  readonly json?: boolean;
}

/** A list of references gives an example for each. */
function examplesOf(row: Row, reader: RowReader, target: string | undefined): CopyExample[] {
  const { source } = reader.request(row);
  const name = columnOf(row, REFERENCE, target);
  const references = [row[name]].flat().map((value) => (typeof value === "number" ? String(value) : value));
  if (references.length === 0 || !references.every((value) => typeof value === "string" && value.trim() !== "")) {
    refuseRow(`The field "${name}" must hold a reference. Fill it in, or remove the row.`);
  }
  return references.map((reference) => ({ source, reference: reference as string }));
}

function readExamples(path: string, flags: Flags): Promise<CopyExample[]> {
  const reader = new RowReader(flags);
  const entries = readRows(path, flags, { names: [...reader.names, flags.referenceField] });
  return collectExamples(path, entries, (row) => examplesOf(row, reader, flags.referenceField));
}

function describe({ training, validation, validationLoss }: CopyGateReport, output: string): string {
  const [without, gated] = [validationLoss.withoutGate, validationLoss.withGate].map((loss) => loss.toFixed(4));
  return [
    `Trained on ${training.examples} examples (${training.tokens} tokens), and validated on ${validation.examples} (${validation.tokens} tokens).`,
    `Validation loss, in nats a token: ${without} without the gate, ${gated} with it.`,
    `Wrote ${printable(output)}.`,
  ].join("\n");
}

export async function train(flags: Flags): Promise<void> {
  const { model, output, overwrite, maxSourceTokens, maxTokens, seed } = flags;
  await checkPaths([flags.input, flags.validation], flags);
  await checkHeadPath(output, { overwrite });
  const examples = await readExamples(flags.input, flags);
  const validation = flags.validation === undefined ? undefined : await readExamples(flags.validation, flags);

  const show = showTrainingProgress();
  const onExample = (part: string, share: number) => show(`Reading the ${part} rows`, share);
  const options = { ...loadOptionsOf(flags), validation, maxSourceTokens, maxTokens, seed, onExample };
  const { gate, report: found } = await trainCopyGate(model, examples, options);
  await gate.save(output, { overwrite });
  const cut = found.training.cut + found.validation.cut;
  if (cut > 0) report("warning", `${cut} of the examples were longer than the limit, and were cut.`);
  if (found.validationLoss.withGate >= found.validationLoss.withoutGate) {
    report("warning", "The gate does not lower the validation loss. Train it on more rows, or do without it.");
  }
  console.log(flags.json ? JSON.stringify(found) : describe(found, output));
}
