// The figures, each with a 95% interval from resampling the rows.
import { goldKeys, keyOf, seededRandom } from "@steerbeam/decoding/internal";
import { coco, meteor, phraseFulfilment, rouge, unigramF1 } from "@steerbeam/metrics";
import { wordnet } from "@steerbeam/wordnet";

const QUESTIONS = { tokenizer: "13a", lowercase: true };
const rougeFigure = (label, name) => ({
  label,
  metric: rouge,
  options: { stem: true, splitSentences: true },
  name,
  pick: (scores) => scores[name].f1,
});

/** `name` is the figure's among the metric's intervals. */
export const FIGURES = {
  cocoRougeL: { label: "ROUGE-L", metric: coco, options: QUESTIONS, name: "coco.rougeL", pick: (s) => s.rougeL },
  bleu4: { label: "BLEU-4", metric: coco, options: QUESTIONS, name: "coco.bleu4", pick: (s) => s.bleu4 },
  meteor: { label: "METEOR", metric: meteor, options: { synonyms: wordnet }, name: "meteor", pick: (s) => s.score },
  unigramF1: { label: "unigram F1", metric: unigramF1, options: {}, name: "unigramF1", pick: (s) => s.f1 },
  rouge1: rougeFigure("ROUGE-1", "rouge1"),
  rouge2: rougeFigure("ROUGE-2", "rouge2"),
  rougeL: rougeFigure("ROUGE-L, stemmed", "rougeL"),
  rougeLsum: rougeFigure("ROUGE-Lsum", "rougeLsum"),
};

const itemsOf = (outputs) => outputs.map(({ text, reference }) => ({ candidate: text, references: [reference] }));
const RESAMPLED = { bootstrap: true, threads: 1 };

export async function scoreOf(figure, outputs) {
  const { metric, options, name, pick } = FIGURES[figure];
  const result = await metric.corpus(itemsOf(outputs), { ...options, ...RESAMPLED });
  return { value: pick(result), ...result.intervals[name] };
}

/** Paired, row by row. */
export async function differenceOf(figure, outputs, baseline) {
  const { metric, options, name } = FIGURES[figure];
  const { differences } = await metric.compare(itemsOf(outputs), itemsOf(baseline), { ...options, threads: 1 });
  const { difference, low, high } = differences[name];
  return { value: difference, low, high };
}

/** Of each output's `field`: its gold phrases, or those that were extracted. */
export function fulfilmentOf(outputs, field) {
  const items = outputs.map(({ text, source, [field]: phrases }) => ({ candidate: text, source, phrases }));
  return phraseFulfilment.corpus(items, RESAMPLED);
}

/** Precision, recall and F1 against the gold phrases that the source holds, and F1 against all of them. */
export function extractionScores(examples, extracted) {
  const counts = examples.map(({ source, gold }, index) => {
    const available = goldKeys(source, gold);
    const correct = extracted[index].filter((phrase) => available.has(keyOf(phrase))).length;
    return [correct, extracted[index].length, available.size, gold.length];
  });
  const figuresOf = (rows) => {
    const [correct, found, available, all] = rows.reduce((sums, row) => sums.map((sum, i) => sum + row[i]));
    const f1 = (gold) => (2 * correct) / (found + gold);
    return { precision: correct / found, recall: correct / available, f1: f1(available), f1OfAll: f1(all) };
  };
  const random = seededRandom(0);
  const samples = Array.from({ length: 1000 }, () =>
    figuresOf(counts.map(() => counts[Math.floor(random() * counts.length)])),
  );
  const withInterval = ([name, value]) => {
    const sorted = samples.map((sample) => sample[name]).sort((a, b) => a - b);
    return [name, { value, low: sorted[25], high: sorted[974] }];
  };
  return Object.fromEntries(Object.entries(figuresOf(counts)).map(withInterval));
}
