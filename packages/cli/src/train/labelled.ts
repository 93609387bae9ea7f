// Labelled sentences from a file: one on each row, or a text's worth.
import type { Passage } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { inputName } from "../io/bytes.js";
import { listField } from "../io/fields.js";
import { readRows } from "../io/read.js";
import type { ReadFlags } from "../io/read-flags.js";
import { report } from "../messages.js";

export interface LabelledFlags extends ReadFlags {
  readonly field?: string;
  readonly labelField?: string;
}

type Row = Readonly<Record<string, unknown>>;

const SENTENCE_FIELDS = ["sentences", "sentence", "text"];
const LABEL_FIELDS = ["labels", "label"];

function refuse(message: string): never {
  throw new SteerbeamError("INVALID_ROW", message);
}

const isBlank = (value: unknown) => value === undefined || value === null || String(value).trim() === "";

function fieldOf(row: Row, names: readonly string[], flag: string): string {
  const present = names.filter((name) => Object.hasOwn(row, name));
  const quoted = (list: readonly string[]) => list.map((name) => JSON.stringify(name));
  return (
    present.find((name) => !isBlank(row[name])) ??
    present[0] ??
    refuse(`It has no ${quoted(names).join(" or ")}, only ${quoted(Object.keys(row)).join(", ")}. Choose with ${flag}.`)
  );
}

function labelOf(value: unknown): string {
  if (isBlank(value) || typeof value === "object") refuse(`${JSON.stringify(value)} is not a label. Write a word.`);
  const label = String(value).trim();
  if (label.includes("|")) refuse(`The label ${JSON.stringify(label)} has a "|", which parts the labels of a plan.`);
  return label;
}

/** Empty for a row that nobody has labelled yet. */
function passageOf(row: Row, { field, labelField }: LabelledFlags): Passage {
  const sentenceName = fieldOf(row, field === undefined ? SENTENCE_FIELDS : [field], "--field");
  const labelName = fieldOf(row, labelField === undefined ? LABEL_FIELDS : [labelField], "--label-field");
  if (isBlank(row[labelName])) return [];
  const many = sentenceName === "sentences" || Array.isArray(row[sentenceName]);
  const valuesOf = (name: string) => (many ? listField(row[name], name) : [row[name]]);
  const [sentences, labels] = [valuesOf(sentenceName), valuesOf(labelName)];
  if (sentences.length !== labels.length) {
    refuse(`It has ${sentences.length} sentences and ${labels.length} labels. Give each sentence one label.`);
  }
  return sentences.map((sentence, index) => {
    if (typeof sentence !== "string" || isBlank(sentence)) refuse(`It has a label with no text in "${sentenceName}".`);
    return { sentence, label: labelOf(labels[index]) };
  });
}

async function readFile(path: string, flags: LabelledFlags): Promise<Passage[]> {
  const passages: Passage[] = [];
  let unlabelled = 0;
  const names = [flags.field, flags.labelField, ...SENTENCE_FIELDS, ...LABEL_FIELDS];
  for await (const entry of readRows(path, flags, { names })) {
    if ("error" in entry) throw entry.error;
    try {
      const passage = passageOf(entry.row, flags);
      if (passage.length > 0) passages.push(passage);
      else unlabelled++;
    } catch (error) {
      if (!(error instanceof SteerbeamError)) throw error;
      refuse(`Cannot use ${entry.place} of ${inputName(path)}. ${error.message}`);
    }
  }
  if (passages.length === 0) throw new SteerbeamError("EMPTY_INPUT", `${inputName(path)} has no labelled sentences.`);
  if (unlabelled > 0) report("warning", `Rows of ${inputName(path)} with no label are left out: ${unlabelled}.`);
  return passages;
}

function warnOfLookalikes(passages: readonly Passage[]): void {
  const seen = new Map<string, string>();
  for (const label of new Set(passages.flat().map((example) => example.label))) {
    const twin = seen.get(label.toLowerCase());
    if (twin) report("warning", `${JSON.stringify(twin)} and ${JSON.stringify(label)} are taken as different labels.`);
    seen.set(label.toLowerCase(), label);
  }
}

/** A row that cannot be read stops it all: a head that silently missed some of its data is hard to notice. */
export async function readLabelled(paths: readonly string[], flags: LabelledFlags): Promise<Passage[]> {
  let passages: Passage[] = [];
  for (const path of paths) passages = passages.concat(await readFile(path, flags));
  warnOfLookalikes(passages);
  return passages;
}
