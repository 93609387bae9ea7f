// `train guide` and `train tagger`, and their report.
import { type Evaluation, type TrainingReport, trainGuide, trainTagger } from "@steerbeam/decoding/internal";
import { refuseUsage } from "../exit.js";
import { identitiesOf } from "../io/output.js";
import { percent, printable } from "../messages.js";
import { tableLines } from "../table.js";
import { checkPaths, trainerOptions } from "./examples.js";
import { type LabelledFlags, readLabelled } from "./labelled.js";

const OPENERS_SHOWN = 4;

const sum = (counts: readonly number[]) => counts.reduce((total, count) => total + count, 0);

function accuracyLine({ accuracy, sentences, confusion }: Evaluation, which: string): string {
  const commonest = Math.max(...confusion.map(sum)) / sentences;
  return `Accuracy ${percent(accuracy)} on ${sentences} ${which} sentences (the commonest label alone: ${percent(commonest)}).`;
}

/** Columns go by number, since labels are too wide to head them. */
function confusionTable({ confusion }: Evaluation, labels: readonly string[]): string[] {
  const body = confusion.map((counts, id) => [
    `${id + 1} ${labels[id]}`,
    ...counts.map((count) => (count === 0 ? "." : String(count))),
    sum(counts) === 0 ? "" : percent(counts[id]! / sum(counts)),
  ]);
  const rows = [["true \\ predicted", ...labels.map((_, id) => String(id + 1)), "right"], ...body];
  return tableLines(rows, 1);
}

function openerLines({ openers, labels }: TrainingReport): string[] {
  if (!openers) return [];
  const shown = (label: string) => openers[label]!.slice(0, OPENERS_SHOWN).join(" | ") || "(none found)";
  return ["Openers:", ...tableLines(labels.map((label) => ["", label, shown(label)])), ""];
}

function describe(file: string, report: TrainingReport): string[] {
  const { heldOut, test, labels, sentences, model, layer } = report;
  return [
    accuracyLine(heldOut, "held-out"),
    ...(test ? [accuracyLine(test, "test")] : []),
    "",
    ...confusionTable(test ?? heldOut, labels),
    "",
    ...openerLines(report),
    `Wrote ${file}, trained on all ${sentences} sentences over ${layer} layers of ${model}.`,
  ];
}

/** Compares files, so that a link is caught too. */
async function refuseRepeats(inputs: readonly string[]): Promise<void> {
  const files = await identitiesOf(inputs);
  const twice = inputs.find((_, index) => files[index] !== undefined && files.indexOf(files[index]) < index);
  if (twice)
    refuseUsage(`${twice} is given twice. Held-out and test sentences must be ones that training has not seen.`);
}

export async function train(kind: string, flags: LabelledFlags): Promise<void> {
  const { input, model, layer, overwrite, output } = flags;
  await checkPaths(input, flags);
  await refuseRepeats(input.concat(flags.test ?? []));
  const passages = await readLabelled(input, flags);
  const test = flags.test === undefined ? undefined : await readLabelled([flags.test], flags);
  const options = { ...trainerOptions(flags), model, layer, overwrite, test };
  const report = await (kind === "guide" ? trainGuide : trainTagger)(passages, output, options);
  console.log(flags.json ? JSON.stringify({ output, ...report }) : printable(describe(output, report).join("\n")));
}
