import { type CopyExample, type CopyGateReport, checkHeadPath, trainCopyGate } from "@steerbeam/decoding/internal";
import { RowReader } from "../generate/rows.js";
import { columnOf, REFERENCE } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { refuseRow, textsOf } from "../io/row-text.js";
import { printable, warn } from "../messages.js";
import { checkPaths, collectExamples, type TrainFlags, trainerOptions } from "./examples.js";

interface Flags extends TrainFlags {
  readonly model: string;
  readonly base?: string;
  readonly input: string;
  readonly template?: string;
  readonly maxSourceTokens?: number;
  readonly maxTokens?: number;
}

/** A list of references gives an example for each. */
function examplesOf(row: Row, reader: RowReader, target: string | undefined): CopyExample[] {
  const { source } = reader.request(row);
  const name = columnOf(row, REFERENCE, target);
  const references = textsOf(row[name]);
  if (!references.every((value) => typeof value === "string" && value.trim() !== "")) {
    refuseRow(`The field "${name}" must hold a reference. Fill it in, or remove the row.`);
  }
  return references.map((reference) => ({ source, reference: reference as string }));
}

function readExamples(path: string, flags: Flags): Promise<CopyExample[]> {
  const reader = new RowReader(flags);
  const names = [...reader.names, flags.referenceField];
  return collectExamples(path, flags, names, (row) => examplesOf(row, reader, flags.referenceField));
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
  const { model, base, output, overwrite, maxSourceTokens, maxTokens } = flags;
  await checkPaths([flags.input], flags);
  await checkHeadPath(output, { overwrite });
  const examples = await readExamples(flags.input, flags);
  const validation = flags.validation === undefined ? undefined : await readExamples(flags.validation, flags);

  const options = { ...trainerOptions(flags), base, validation, maxSourceTokens, maxTokens };
  const { gate, report } = await trainCopyGate(model, examples, options);
  await gate.save(output, { overwrite });
  const cut = report.training.cut + report.validation.cut;
  if (cut > 0) warn(`${cut} of the examples were longer than the limit, and were cut.`);
  if (report.validationLoss.withGate >= report.validationLoss.withoutGate) {
    warn("The gate does not lower the validation loss. Train it on more rows, or do without it.");
  }
  console.log(flags.json ? JSON.stringify(report) : describe(report, output));
}
