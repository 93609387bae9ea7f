// From judged outputs to the cells of a table.
import { seededRandom } from "@steerbeam/decoding/internal";
import { rouge, structureSimilarity } from "@steerbeam/metrics";
import { planOf } from "./prepare.mjs";

const RESAMPLES = 2000;

const sum = (values) => values.reduce((total, value) => total + value, 0);
export const mean = (rows, name) => sum(rows.map((row) => row[name])) / rows.length;
export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;

/** Each output's own figures. */
export function measure(outputs, unit) {
  return outputs.map((output) => {
    const { text, labels, document } = output;
    const { similarity, distance } = structureSimilarity(
      { candidate: labels, references: [planOf(document, unit)] },
      { unit },
    );
    const scores = rouge({ candidate: text, references: [document.reference] }, { stem: true });
    const [rouge1, rouge2, rougeL] = [scores.rouge1, scores.rouge2, scores.rougeL].map(({ f1 }) => 100 * f1);
    return { ...output, similarity, edits: distance, rouge1, rouge2, rougeL };
  });
}

/** A statistic of one system or two, with its 95% interval over documents drawn again, the same ones for both. */
function withInterval(systems, statistic, show) {
  const random = seededRandom(0);
  const drawn = Array.from({ length: RESAMPLES }, () => {
    const picks = systems[0].map(() => Math.floor(random() * systems[0].length));
    return statistic(...systems.map((rows) => picks.map((index) => rows[index])));
  }).sort((a, b) => a - b);
  const [low, high] = [0.025, 0.975].map((share) => show(drawn[Math.floor(share * RESAMPLES)]));
  return `${show(statistic(...systems))} (${low} to ${high})`;
}

/** The share of sentences that another document's output has too, word for word. Decisions are left out. */
export function recurring(rows) {
  const documents = new Map();
  for (const { id, sentences } of rows) {
    for (const sentence of sentences) documents.set(sentence, (documents.get(sentence) ?? new Set()).add(id));
  }
  const counted = rows.flatMap(({ sentences, labels }) => sentences.filter((_, index) => labels[index] !== "decision"));
  return counted.filter((sentence) => documents.get(sentence).size > 1).length / counted.length;
}

const fixed = (digits) => (value) => value.toFixed(digits);
const signed = (digits) => (value) => (value > 0 ? "+" : "") + value.toFixed(digits);

/** `baseline` has the same documents' figures under a plain search. */
export function cellsOf(rows, baseline) {
  const own = (name, digits, scale = 1) => withInterval([rows], (some) => scale * mean(some, name), fixed(digits));
  const against = (statistic, show) => (baseline ? withInterval([rows, baseline], statistic, show) : "");
  return {
    structure: own("similarity", 3),
    edits: own("edits", 0, rows.length),
    "fewer edits": against(
      (a, b) => 1 - mean(a, "edits") / mean(b, "edits"),
      (share) => percent(share, 0),
    ),
    "ROUGE-1 / 2 / L": ["rouge1", "rouge2", "rougeL"].map((name) => mean(rows, name).toFixed(2)).join(" / "),
    "change in ROUGE-L": against((a, b) => mean(a, "rougeL") - mean(b, "rougeL"), signed(2)),
    BERTScore: rows[0].bertScore === undefined ? "" : own("bertScore", 3),
    recurring: percent(recurring(rows)),
    tokens: mean(rows, "tokens").toFixed(0),
    "CPU s": mean(rows, "seconds").toFixed(2),
  };
}
