// MReD's documents and labelled sentences.
import { join } from "node:path";
import { z } from "zod";
import { readRows } from "../../tools/support/rows.ts";

const HELD_OUT = 50;

const strings = z.array(z.string());
const Document = z.object({
  id: z.string(),
  source: z.string(),
  reference: z.string(),
  sentence_labels: strings,
  segment_labels: strings,
});
export type Document = z.infer<typeof Document>;

export const Passage = z.object({ sentences: strings, labels: strings });
export const TestPassage = Passage.extend({ roberta_crf_labels: strings });

export type Unit = "sentence" | "segment";

export const planOf = (document: Document, unit: Unit): string[] => document[`${unit}_labels`];

/** MReD's own prompt. One checkpoint serves both units, so a plan of segments is marked. */
export const promptOf = (document: Document, unit: Unit): string =>
  `${unit === "segment" ? "segments: " : ""}${planOf(document, unit).join(" | ")}  ==> ${document.source}`;

export type Documents = Record<"training" | "validation" | "test", Document[]>;

export function readDocuments(data: string, testCount: number): Documents {
  const papers = readRows(join(data, "val.jsonl"), Document);
  const test = readRows(join(data, "test.jsonl"), Document, testCount);
  return { training: papers.slice(0, -HELD_OUT), validation: papers.slice(-HELD_OUT), test };
}

export const sentencesFile = (data: string, split: "train" | "val" | "test"): string =>
  join(data, `sentences-${split}.jsonl`);
