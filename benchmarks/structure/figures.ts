// From judged outputs to the cells of a table.
import { rouge, structureSimilarity } from "@steerbeam/metrics";
import { mean } from "../../tools/support/statistics.ts";
import { percent, signed, type TableRow } from "../../tools/support/table.ts";
import { resamples } from "../support/bootstrap.ts";
import { planOf, type Unit } from "./documents.ts";
import type { Output } from "./runs.ts";

const RESAMPLES = 2000;

type Figure = "similarity" | "edits" | "rouge1" | "rouge2" | "rougeL";
export type Measured = Output & Record<Figure, number>;

export const meanOf = (rows: readonly Measured[], name: Figure | "tokens" | "seconds" | "bertScore"): number =>
  mean(rows.map((row) => row[name] ?? NaN));

export function measure(outputs: readonly Output[], unit: Unit): Measured[] {
  return outputs.map((output) => {
    const { text, labels, document } = output;
    const { similarity, distance } = structureSimilarity(
      { candidate: labels, references: [planOf(document, unit)] },
      { unit },
    );
    const { rouge1, rouge2, rougeL } = rouge({ candidate: text, references: [document.reference] }, { stem: true });
    return {
      ...output,
      similarity,
      edits: distance,
      rouge1: 100 * rouge1.f1,
      rouge2: 100 * rouge2.f1,
      rougeL: 100 * rougeL.f1,
    };
  });
}

/** A statistic with its 95% bootstrap interval. */
function withInterval<Row>(
  rows: readonly Row[],
  statistic: (sample: readonly Row[]) => number,
  show: (value: number) => string,
): string {
  const sorted = resamples(rows, RESAMPLES)
    .map(statistic)
    .sort((a, b) => a - b);
  const [low, high] = [0.025, 0.975].map((share) => show(sorted[Math.floor(share * RESAMPLES)]!));
  return `${show(statistic(rows))} (${low} to ${high})`;
}

/** The share of sentences that another document's output has too, word for word. Decisions are left out. */
function recurring(rows: readonly Output[]): number {
  const documents = new Map<string, Set<string>>();
  for (const { id, sentences } of rows) {
    for (const sentence of sentences) documents.set(sentence, (documents.get(sentence) ?? new Set<string>()).add(id));
  }
  const counted = rows.flatMap(({ sentences, labels }) => sentences.filter((_, index) => labels[index] !== "decision"));
  return counted.filter((sentence) => documents.get(sentence)!.size > 1).length / counted.length;
}

/** `baseline` has the same documents under a plain search. */
export function cellsOf(rows: readonly Measured[], baseline: readonly Measured[] | undefined): TableRow {
  const own = (name: Figure | "bertScore", digits: number, scale = 1) =>
    withInterval(
      rows,
      (sample) => scale * meanOf(sample, name),
      (value) => value.toFixed(digits),
    );
  const paired = (name: Figure, compare: (own: number, other: number) => number, show: (value: number) => string) => {
    const pairs = baseline?.map((other, index) => [rows[index]![name], other[name]] as const);
    const statistic = (sample: readonly (readonly [number, number])[]) =>
      compare(mean(sample.map((pair) => pair[0])), mean(sample.map((pair) => pair[1])));
    return pairs && withInterval(pairs, statistic, show);
  };
  return {
    structure: own("similarity", 3),
    edits: own("edits", 0, rows.length),
    "fewer edits": paired(
      "edits",
      (a, b) => 1 - a / b,
      (share) => percent(share, 0),
    ),
    "ROUGE-1 / 2 / L": (["rouge1", "rouge2", "rougeL"] as const)
      .map((name) => meanOf(rows, name).toFixed(2))
      .join(" / "),
    "change in ROUGE-L": paired(
      "rougeL",
      (a, b) => a - b,
      (change) => signed(change, 2),
    ),
    BERTScore: rows[0]?.bertScore === undefined ? "" : own("bertScore", 3),
    recurring: percent(recurring(rows)),
    tokens: meanOf(rows, "tokens").toFixed(0),
    "CPU s": meanOf(rows, "seconds").toFixed(2),
  };
}
