// The models that the runs need: the fine-tuned checkpoint, the judge and the guide for decisions. Each is trained only
// if the work folder lacks it.
import { join } from "node:path";
import type { TrainingReport } from "@steerbeam/decoding/internal";
import { readRows, writeRows } from "../../tools/support/rows.ts";
import { fineTune, train } from "../support/training.ts";
import { verdictOf } from "./decisions.ts";
import { type Document, type Documents, Passage, promptOf, sentencesFile, type Unit } from "./documents.ts";

export interface Setup {
  readonly data: string;
  readonly work: string;
  readonly documents: Documents;
  readonly threads: number;
  readonly bertScore: boolean;
}

/** Returns its folder. */
export function checkpoint({ work, documents }: Setup): string {
  const folder = join(work, "mred");
  const pair = (document: Document, unit: Unit) => ({
    source: promptOf(document, unit),
    reference: document.reference,
  });
  const training = documents.training.flatMap((document) => [pair(document, "sentence"), pair(document, "segment")]);
  const validation = documents.validation.map((document) => pair(document, "sentence"));
  fineTune(folder, () => ({
    input: writeRows(join(work, "mred-train.jsonl"), training),
    validation: writeRows(join(work, "mred-val.jsonl"), validation),
    epochs: 1.5,
    batch: 4,
    "learning-rate": 7e-4,
    "max-source-tokens": 256,
    "max-target-tokens": 256,
    threads: 1,
  }));
  return folder;
}

export async function tagger({ data, work, threads }: Setup): Promise<{ file: string; report: TrainingReport }> {
  const file = join(work, "mred.tagger");
  const input = [sentencesFile(data, "train"), sentencesFile(data, "val")];
  const flags = { input, test: sentencesFile(data, "test"), output: file, threads };
  return { file, report: await train<TrainingReport>("tagger", `${file}.json`, () => flags) };
}

/** Like the shipped guide, but a decision that clearly accepts or rejects has that as its label. Returns its file. */
export async function decisionGuide({ data, work, threads }: Setup): Promise<string> {
  const file = join(work, "decisions.guide");
  await train("guide", `${file}.json`, () => {
    const rows = readRows(sentencesFile(data, "train"), Passage).map(({ sentences, labels }) => ({
      sentences,
      labels: labels.map((label, index) => (label === "decision" && verdictOf(sentences[index]!)) || label),
    }));
    return { input: writeRows(join(work, "decisions.jsonl"), rows), output: file, threads };
  });
  return file;
}
