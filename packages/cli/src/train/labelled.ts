// Labelled sentences from a file: each row holds one, or all those of a text.
import type { Passage } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { inputName } from "../io/bytes.js";
import { type Column, columnOf } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { asText, listField } from "../io/fields.js";
import { isBlank, refuseRow } from "../io/row-text.js";
import { warn } from "../messages.js";
import { collectExamples, type TrainFlags } from "./examples.js";

export interface LabelledFlags extends TrainFlags {
  readonly input: readonly string[];
  readonly layer?: number;
  readonly labelField?: string;
}

const SENTENCE: Column = { names: ["sentences", "sentence", "text"], flag: "--field" };
const LABEL: Column = { names: ["labels", "label"], flag: "--label-field" };

const isEmpty = (value: unknown) => [value].flat().every(isBlank);

/** One table may hold rows of both kinds, so the column that is filled in goes first. */
function filledColumn(row: Row, column: Column, chosen?: string): string {
  return columnOf(row, column, chosen ?? column.names.find((name) => !isEmpty(row[name])));
}

function labelOf(value: unknown): string {
  if (isBlank(value) || typeof value === "object") refuseRow(`${JSON.stringify(value)} is not a label. Write a word.`);
  const label = String(value).trim();
  if (label.includes("|"))
    refuseRow(`The label ${JSON.stringify(label)} has a "|", which separates the labels of a plan.`);
  return label;
}

/** Empty for a row that nobody has labelled yet. */
function passageOf(row: Row, { field, labelField }: LabelledFlags): Passage {
  const labelName = filledColumn(row, LABEL, labelField);
  if (isEmpty(row[labelName])) return [];
  const sentenceName = filledColumn(row, SENTENCE, field);
  const many = sentenceName === "sentences" || Array.isArray(row[sentenceName]);
  const valuesOf = (name: string) => (many ? listField(row[name], name) : [asText(row[name])]);
  const [sentences, labels] = [valuesOf(sentenceName), valuesOf(labelName)];
  if (sentences.length !== labels.length) {
    refuseRow(`It has ${sentences.length} sentences and ${labels.length} labels. Give each sentence one label.`);
  }
  return sentences.map((sentence, index) => {
    if (typeof sentence !== "string" || isBlank(sentence))
      refuseRow(`It has a label with no text in "${sentenceName}".`);
    return { sentence, label: labelOf(labels[index]) };
  });
}

async function readFile(path: string, flags: LabelledFlags): Promise<Passage[]> {
  const names = [flags.field, flags.labelField, ...SENTENCE.names, ...LABEL.names];
  const none = "has no labelled sentences.";
  const all = await collectExamples(path, flags, names, (row) => [passageOf(row, flags)], none);
  const passages = all.filter(({ length }) => length > 0);
  if (passages.length === 0) throw new SteerbeamError("EMPTY_INPUT", `${inputName(path)} ${none}`);
  const unlabelled = all.length - passages.length;
  if (unlabelled > 0) warn(`Rows of ${inputName(path)} with no label are left out: ${unlabelled}.`);
  return passages;
}

function warnOfLookalikes(passages: readonly Passage[]): void {
  const seen = new Map<string, string>();
  for (const label of new Set(passages.flat().map((example) => example.label))) {
    const twin = seen.get(label.toLowerCase());
    if (twin) warn(`${JSON.stringify(twin)} and ${JSON.stringify(label)} are taken as different labels.`);
    seen.set(label.toLowerCase(), label);
  }
}

export async function readLabelled(paths: readonly string[], flags: LabelledFlags): Promise<Passage[]> {
  let passages: Passage[] = [];
  for (const path of paths) passages = passages.concat(await readFile(path, flags));
  warnOfLookalikes(passages);
  return passages;
}
