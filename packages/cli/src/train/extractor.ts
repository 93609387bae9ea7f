// `train extractor`: rows to examples, and the report.
import { type CutOff, loadExtractor } from "@steerbeam/decoding";
import {
  checkExtractorTraining,
  type ExtractorExample,
  type ExtractorReport,
  type Quality,
  trainExtractor,
} from "@steerbeam/decoding/internal";
import { columnOf, REFERENCE } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { listField } from "../io/fields.js";
import { fieldOf, refuseRow, sourceOf, textOf } from "../io/row-text.js";
import { inform, printable } from "../messages.js";
import { loadOptionsOf } from "../model-options.js";
import { showProgress } from "../progress.js";
import { checkPaths, collectExamples, type TrainFlags, trainerOptions } from "./examples.js";

interface Flags extends TrainFlags {
  readonly input: string;
  readonly contextField?: string;
  readonly phrasesField?: string;
  readonly entityModel?: string;
  readonly cutOff?: "count" | "score";
  readonly epochs?: number;
}

/** Its phrases are the row's own, or else still to be found in `reference`. */
type Example = Omit<ExtractorExample, "phrases"> & { phrases: string[]; readonly reference?: string };

function exampleOf(row: Row, { field, contextField, referenceField, phrasesField }: Flags): Example {
  const source = sourceOf(row, field);
  if (source.trim() === "") refuseRow("The source is empty. Fill it in, or remove the row.");
  const context = contextField && textOf(row, fieldOf(row, contextField, "Check --context-field."));
  if (phrasesField === undefined) {
    return { source, context, phrases: [], reference: textOf(row, columnOf(row, REFERENCE, referenceField), "\n") };
  }
  const phrases = listField(row[fieldOf(row, phrasesField, "Check --phrases-field.")], phrasesField);
  if (!phrases.every((phrase) => typeof phrase === "string")) refuseRow(`"${phrasesField}" must be a list of texts.`);
  return { source, context, phrases };
}

function readExamples(path: string, flags: Flags): Promise<Example[]> {
  const names = [flags.field, flags.contextField, flags.referenceField, flags.phrasesField];
  return collectExamples(path, flags, names, (row) => [exampleOf(row, flags)]);
}

async function findEntities(examples: readonly Example[], flags: Flags): Promise<void> {
  const options = { ...loadOptionsOf(flags), revision: undefined, model: flags.entityModel };
  await using entities = await loadExtractor("entities", options);
  for (const [index, example] of examples.entries()) {
    const found = example.reference?.trim() ? await entities.extract(example.reference, { minScore: 0 }) : [];
    example.phrases = found.map(({ text }) => text);
    showProgress("Finding the references' entities", (index + 1) / examples.length);
  }
}

const describe = ({ maxPhrases, minScore }: CutOff) =>
  maxPhrases === undefined ? `--min-score ${minScore}` : `--max-phrases ${maxPhrases}`;

function formatReport({ rows, cutOff, cutOffs, test }: ExtractorReport, output: string): string {
  const line = (...cells: string[]) =>
    cells.map((cell, column) => (column < 2 ? cell.padEnd(17) : cell.padStart(10))).join("");
  const figures = (name: string, used: CutOff, { precision, recall, f1, gold }: Quality) =>
    line(name, describe(used), ...[precision, recall, f1].map((value) => value.toFixed(3)), String(gold));
  return [
    line("rows", "cut-off", "precision", "recall", "F1", "gold"),
    ...Object.values(cutOffs).map((each) => figures(`${rows.validation} validation`, each.cutOff, each)),
    ...(test ? [figures(`${rows.test} test`, cutOff, test)] : []),
    `Wrote ${printable(output)}, trained on ${rows.training} rows, with the cut-off ${describe(cutOff)}.`,
  ].join("\n");
}

export async function train(flags: Flags): Promise<void> {
  const { output, overwrite, model, contextField, cutOff, epochs } = flags;
  await checkPaths([flags.input], flags);
  const read = (path: string | undefined) => (path === undefined ? undefined : readExamples(path, flags));
  const training = await readExamples(flags.input, flags);
  const [validation, test] = [await read(flags.validation), await read(flags.test)];
  const options = { ...trainerOptions(flags), overwrite, model, contextField, cutOff, epochs };
  if (flags.phrasesField === undefined) {
    await checkExtractorTraining(output, options);
    await findEntities([training, validation ?? [], test ?? []].flat(), flags);
  }
  const onEpoch = (epoch: number, loss: number, heldOut: number) =>
    inform(`Epoch ${epoch}: loss ${loss.toFixed(3)}, on the validation rows ${heldOut.toFixed(3)}`);
  const report = await trainExtractor({ training, validation, test }, output, { ...options, onEpoch });
  console.log(flags.json ? JSON.stringify(report) : formatReport(report, output));
}
