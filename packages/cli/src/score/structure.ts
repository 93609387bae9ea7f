// The structure metrics, and the labels that they read: the guide's own, or a tagger's.
import type { Tagger } from "@steerbeam/decoding";
import { type EditScores, type StructureItem, splitSentences, structureSimilarity } from "@steerbeam/metrics";
import { listField } from "../io/fields.js";
import { isBlank, refuseRow } from "../io/row-text.js";
import { type Entry, entry } from "./entry.js";
import { type Failure, type Fields, pluck, type Row } from "./rows.js";

function itemOf({ structure, sentences, candidate, text }: Fields): StructureItem {
  const plan = listField(structure, "structure");
  if (plan.length === 0) refuseRow('The structure metrics need the row\'s plan, as "structure".');
  const predicted = pluck(sentences, "predicted");
  // A search with no plan lists no sentences, whatever it wrote.
  if (!predicted || (predicted.length === 0 && !isBlank(candidate ?? text))) {
    refuseRow('The structure metrics need --tagger and a text, or "sentences", each with its "predicted" label.');
  }
  return { candidate: predicted as string[], references: [plan as string[]] };
}

function entryFor(key: string, label: string, unit: "sentence" | "segment"): Entry {
  return entry<StructureItem, EditScores>({
    key,
    itemOf,
    start: (_, corpus) => structureSimilarity.tally({ ...corpus, unit }),
    figures({ similarity, totalEdits }, { judge }) {
      const detail = `total edits ${totalEdits}, by ${judge ? "the tagger's" : "the guide's own"} labels`;
      return [{ name: key, label, value: similarity, scale: 100, detail }];
    },
  });
}

export const STRUCTURE_ENTRIES = {
  structure: entryFor("structure", "Structure", "sentence"),
  segments: entryFor("segmentStructure", "Segment structure", "segment"),
};

function unknownLabel({ structure }: Fields, { labels }: Tagger): unknown {
  try {
    return listField(structure, "structure").find((label) => !labels.includes(label as string));
  } catch {
    // The metric's own check reports it.
    return undefined;
  }
}

async function withLabels(fields: Fields, tagger: Tagger): Promise<Fields> {
  const text = fields.candidate ?? fields.text;
  const labels = typeof text === "string" ? await tagger.tag(splitSentences(text)) : undefined;
  return { ...fields, sentences: labels?.map((predicted) => ({ predicted })) };
}

/** The tagger splits and labels the text afresh: nothing that the search said about it counts. */
export async function tagRow(row: Row | Failure, tagger: Tagger): Promise<Row | Failure> {
  if ("error" in row) return row;
  const { id, line, fields, baseline } = row;
  const unknown = unknownLabel(fields, tagger);
  if (unknown !== undefined) {
    const message = `The tagger has no label ${JSON.stringify(unknown)}. Its labels are ${tagger.labels.join(", ")}.`;
    return { id, line, error: { code: "UNKNOWN_LABEL", message: `Line ${line}: ${message}` } };
  }
  return {
    ...row,
    fields: await withLabels(fields, tagger),
    baseline: baseline && (await withLabels(baseline, tagger)),
  };
}
