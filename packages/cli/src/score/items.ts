// What each kind of metric reads from a row. The metrics check the types.
import type { Tagger } from "@steerbeam/decoding";
import { type Phrase, SteerbeamError, type StructureItem, type TextItem } from "@steerbeam/metrics";
import { columnOf, SOURCE } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { asText, listField } from "../io/fields.js";
import { fieldOf, isBlank, refuseRow, textOf } from "../io/row-text.js";
import { fillTemplate } from "../io/template.js";

const candidateOf = ({ candidate, text }: Row) =>
  (candidate ?? text ?? refuseRow('The row needs a "candidate" or a "text".')) as string;

/** The source may have any of its usual names but `text`, which is the output here. */
export const sourceOf = (row: Row) =>
  row[columnOf(row, { names: SOURCE.names.filter((name) => name !== "text") })] as string;

/** One field of each object in a list that `generate` wrote. */
const pluck = (list: unknown, field: string) =>
  Array.isArray(list) ? list.map((each) => (each as Row | null)?.[field]) : undefined;

export function textItemOf(row: Row): TextItem {
  const { reference, references } = row;
  const given =
    references ??
    reference ??
    refuseRow('The row needs a "reference" or "references". --reference-field names another.');
  const list = given === references ? listField(references, "references") : [reference].flat();
  return { candidate: candidateOf(row), references: list as string[] };
}

/** Prefers `constraints`, which also lists the phrases from a glossary or an extractor. */
function requiredOf({ constraints, require }: Row): unknown {
  const phrases = pluck(constraints, "phrase");
  return phrases?.length ? phrases : (require ?? phrases);
}

export function coverageItemOf(row: Row, { targetsOf }: { targetsOf?: (source: string) => Phrase[] }) {
  if (targetsOf) return { candidate: candidateOf(row), phrases: targetsOf(String(asText(sourceOf(row)))) };
  const given = requiredOf(row);
  if (given === undefined) refuseRow('The coverage metric needs the row\'s phrases, as "require".');
  return { candidate: candidateOf(row), phrases: listField(given, "require") as Phrase[] };
}

export function fulfilmentItemOf(row: Row) {
  const given = row.phrases ?? requiredOf(row);
  if (given === undefined) refuseRow('The fulfilment metric needs "phrases", as "steerbeam extract" writes them.');
  return { source: sourceOf(row), candidate: candidateOf(row), phrases: listField(given, "phrases") as Phrase[] };
}

export const supportItemOf = (row: Row) => ({ source: sourceOf(row), candidate: candidateOf(row) });

export function likelihoodItemOf(row: Row, { template }: { template?: string }) {
  const hasSource = SOURCE.names.some((name) => name !== "text" && name in row);
  const source = fillTemplate(template ?? (hasSource ? "{source}" : ""), (name) =>
    name === "source" ? sourceOf(row) : textOf(row, fieldOf(row, name, "Check --template.")),
  );
  return { source, candidate: candidateOf(row) };
}

export function structureItemOf(
  { structure, sentences, candidate, text }: Row,
  { judge }: { judge?: Tagger },
): StructureItem {
  const plan = listField(structure, "structure") as string[];
  if (plan.length === 0) refuseRow('The structure metrics need the row\'s plan, as "structure".');
  const unknown = judge && plan.find((label) => !judge.labels.includes(label));
  if (judge && unknown !== undefined) {
    const message = `The tagger has no label ${JSON.stringify(unknown)}. Its labels are ${judge.labels.join(", ")}.`;
    throw new SteerbeamError("UNKNOWN_LABEL", message);
  }
  const predicted = pluck(sentences, "predicted");
  // A search with no plan lists no sentences, even if it wrote some.
  if (!predicted || (predicted.length === 0 && !isBlank(candidate ?? text))) {
    refuseRow('The structure metrics need --tagger and a text, or "sentences", each with its "predicted" label.');
  }
  return { candidate: predicted as string[], references: [plan] };
}
