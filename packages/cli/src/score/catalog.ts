// For each metric: what it reads of a row, how the flags set it up, and how its scores are shown.
import {
  bertScore,
  bleu,
  type CoverageItem,
  chrf,
  coco,
  editDistance,
  type FulfilmentItem,
  meteor,
  type Phrase,
  type PrecisionRecall,
  phraseCoverage,
  phraseFulfilment,
  rouge,
  unigramF1,
} from "@steerbeam/metrics";
import { listField } from "../io/fields.js";
import { refuseRow } from "../io/row-text.js";
import { type Entry, entry, type Figure } from "./entry.js";
import type { MetricName } from "./flags.js";
import { candidateOf, type Fields, pluck, sourceOf, textItemOf } from "./rows.js";
import { STRUCTURE_ENTRIES } from "./structure.js";

const percent = (value: number) => (100 * value).toFixed(2);

const share = (name: string, label: string, value: number, detail?: string): Figure => ({
  name,
  label,
  value,
  scale: 100,
  detail,
});

const fScore = (name: string, label: string, { precision, recall, f1 }: PrecisionRecall) =>
  share(name, label, f1, `F1; precision ${percent(precision)}, recall ${percent(recall)}`);

/** `constraints` goes first, as it has a glossary's and an extractor's phrases too. */
function requiredOf({ constraints, require }: Fields): unknown {
  const phrases = pluck(constraints, "phrase");
  return phrases?.length ? phrases : (require ?? phrases);
}

function coverageItemOf(fields: Fields): CoverageItem {
  const given = requiredOf(fields);
  if (given === undefined) refuseRow('The coverage metric needs the row\'s phrases, as "require".');
  return { candidate: candidateOf(fields), phrases: listField(given, "require") as Phrase[] };
}

function fulfilmentItemOf(fields: Fields): FulfilmentItem {
  const given = fields.phrases ?? requiredOf(fields);
  if (given === undefined) refuseRow('The fulfilment metric needs "phrases", as "steerbeam extract" writes them.');
  const source = sourceOf(fields);
  return { candidate: candidateOf(fields), source, phrases: listField(given, "phrases") as Phrase[] };
}

function chrfEntry(key: string, label: string, wordOrder: number): Entry {
  return entry({
    key,
    itemOf: textItemOf,
    start: ({ lowercase }, corpus) => chrf.tally({ ...corpus, lowercase, wordOrder }),
    figures: ({ score }) => [{ name: key, label, value: score, scale: 1 }],
  });
}

function editEntry(key: string, label: string, unit: "character" | "word"): Entry {
  return entry({
    key,
    itemOf: textItemOf,
    start: (_, corpus) => editDistance.tally({ ...corpus, unit }),
    figures: ({ distance, similarity }) => [
      { name: key, label, value: distance, scale: 1, detail: `edits a row; similarity ${percent(similarity)}` },
    ],
  });
}

export const CATALOG: Readonly<Record<MetricName, Entry>> = {
  rouge: entry({
    itemOf: textItemOf,
    start: ({ stem, splitSentences, rougeTokenizer, rougeOrder }, corpus) =>
      rouge.tally({ ...corpus, stem, splitSentences, tokenizer: rougeTokenizer, maxOrder: Number(rougeOrder ?? 2) }),
    figures: (scores) =>
      Object.entries(scores).map(([name, each]) => fScore(name, name.replace("rouge", "ROUGE-"), each)),
  }),
  bleu: entry({
    key: "bleu",
    itemOf: textItemOf,
    start: ({ tokenizer, lowercase, smoothing }, corpus) => bleu.tally({ ...corpus, tokenizer, lowercase, smoothing }),
    figures({ score, precisions, brevityPenalty }) {
      const orders = precisions.map((precision) => precision.toFixed(1)).join("/");
      const detail = `precisions ${orders}, brevity penalty ${brevityPenalty.toFixed(3)}`;
      return [{ name: "bleu", label: "BLEU", value: score, scale: 1, detail }];
    },
  }),
  chrf: chrfEntry("chrf", "chrF", 0),
  "chrf++": chrfEntry("chrf++", "chrF++", 2),
  meteor: entry({
    key: "meteor",
    itemOf: textItemOf,
    start: ({ tokenizer, synonyms }, corpus) => meteor.tally({ ...corpus, tokenizer, synonyms }),
    figures: ({ score, variant }) => [share("meteor", "METEOR", score, variant)],
  }),
  coco: entry({
    key: "coco",
    itemOf: textItemOf,
    start: ({ tokenizer, lowercase }, corpus) => coco.tally({ ...corpus, tokenizer, lowercase }),
    figures: (scores) =>
      Object.entries(scores).map(([name, value]) =>
        share(`coco.${name}`, `coco ${name.slice(0, -1).toUpperCase()}-${name.at(-1)}`, value),
      ),
  }),
  f1: entry({
    key: "unigramF1",
    itemOf: textItemOf,
    start: (_, corpus) => unigramF1.tally(corpus),
    figures: ({ f1 }) => [share("unigramF1", "Unigram F1", f1)],
  }),
  edit: editEntry("editDistance", "Edit distance", "character"),
  "word-edit": editEntry("wordEditDistance", "Word edit distance", "word"),
  ...STRUCTURE_ENTRIES,
  coverage: entry({
    key: "coverage",
    itemOf: coverageItemOf,
    start: ({ ignoreCase }, corpus) => phraseCoverage.tally({ ...corpus, ignoreCase }),
    figures: ({ score, met, total, complete }) => [
      share("coverage", "Coverage", score, `${met} of ${total} phrases; ${percent(complete)}% of rows have all theirs`),
    ],
  }),
  fulfilment: entry({
    key: "fulfilment",
    itemOf: fulfilmentItemOf,
    start: ({ match }, corpus) => phraseFulfilment.tally({ ...corpus, match }),
    figures({ availability, fulfilment, fulfilmentOfAvailable, total, available, fulfilled, fulfilledAvailable }) {
      const both = `${fulfilledAvailable} of ${available} are in both`;
      return [
        share("availability", "Availability", availability, `${available} of ${total} phrases are in the source`),
        share("fulfilment", "Fulfilment", fulfilment, `${fulfilled} of ${total} are in the output`),
        share("fulfilmentOfAvailable", "Of the available", fulfilmentOfAvailable, both),
      ];
    },
  }),
  bertscore: entry({
    key: "bertScore",
    itemOf: textItemOf,
    start: ({ embedder, idf, rescale }, corpus) => bertScore.tally({ ...corpus, embedder: embedder!, idf, rescale }),
    figures: (scores) => [fScore("bertScore", "BERTScore", scores)],
  }),
};
