// The replication's tables. Each part gives the rows of one.
import type { LabelProbabilities } from "@steerbeam/decoding";
import { readRows } from "../../tools/support/rows.ts";
import { percent, type TableRow } from "../../tools/support/table.ts";
import { type Verdict, verdictOf } from "./decisions.ts";
import { type Document, sentencesFile, TestPassage, type Unit } from "./documents.ts";
import { cellsOf, type Measured, meanOf, measure } from "./figures.ts";
import { type Setup, tagger } from "./prepare.ts";
import type { Planning, Runs, Settings } from "./runs.ts";
import { choose, nameOf, sweepOf, type Trial, VARIED, validate } from "./settings.ts";

type Part = (runs: Runs, setup: Setup) => Promise<TableRow[]>;

/** Test documents in the smaller parts. The two main parts use them all. */
const SIZES = { stock: 30, decisions: 20, sweep: 30 };

/** A row for each of the settings, against the first. */
async function compared(runs: Runs, all: readonly Settings[], documents: readonly Document[]): Promise<TableRow[]> {
  const rows: TableRow[] = [];
  let baseline: Measured[] | undefined;
  for (const settings of all) {
    const measured = measure(await runs.scored(settings, documents), settings.unit);
    rows.push({ search: nameOf(settings), ...cellsOf(measured, baseline) });
    baseline ??= measured;
  }
  return rows;
}

const likeliest = (probabilities: LabelProbabilities) =>
  Object.entries(probabilities).reduce((a, b) => (b[1] > a[1] ? b : a))[0];

const classifiers: Part = async (runs, setup) => {
  const passages = readRows(sentencesFile(setup.data, "test"), TestPassage);
  const gold = passages.flatMap(({ labels }) => labels);
  const accuracy = (labels: string[]) => labels.filter((label, index) => label === gold[index]).length / gold.length;
  const guide = await runs.guide();
  const alone = await Promise.all(passages.map(({ sentences }) => guide.classify(sentences)));
  const inOrder = alone.flatMap((rows) => rows.map((own, at) => guide.inContext!(own, rows.slice(0, at))));
  return Object.entries({
    "meta-review guide": accuracy(inOrder.map(likeliest)),
    "the same, on each sentence alone": accuracy(alone.flat().map(likeliest)),
    tagger: (await tagger(setup)).report.test!.accuracy,
    "the authors' tagger": accuracy(passages.flatMap((passage) => passage.roberta_crf_labels)),
  }).map(([classifier, share]) => {
    const margin = 1.96 * Math.sqrt((share * (1 - share)) / gold.length);
    return { classifier, sentences: gold.length, accuracy: `${percent(share)} ± ${(100 * margin).toFixed(1)}` };
  });
};

const trialRow = ({ settings, edits, rougeL, seconds }: Trial) => ({
  search: nameOf(settings),
  edits,
  "ROUGE-L": rougeL.toFixed(2),
  "CPU s": seconds.toFixed(2),
});

const validation =
  (unit: Unit): Part =>
  async (runs, setup) => {
    const { tried, plain } = await choose(runs, setup, unit);
    return tried.map((trial) => ({ ...trialRow(trial), chosen: trial.settings === plain ? "yes" : "" }));
  };

const varied: Part = async (runs, setup) => (await validate(runs, setup, VARIED)).map(trialRow);

const mainRows =
  (unit: Unit): Part =>
  async (runs, setup) => {
    const { tried, plain, plan } = await choose(runs, setup, unit);
    // Fifty documents may choose a weak baseline, so the usual one is shown too.
    return compared(runs, [...new Set([plain, plan, tried[0]!.settings])], setup.documents.test);
  };

/** A checkpoint that was not fine-tuned on meta-reviews. */
const stock: Part = (runs, { documents }) => {
  const plain: Settings = { model: "facebook/bart-large-cnn", unit: "sentence" };
  const planning: Planning = { options: 6, keep: 1, mix: "nucleus" };
  const plans = [planning, { ...planning, openers: true }].map((structure) => ({ ...plain, structure }));
  return compared(runs, [plain, ...plans], documents.test.slice(0, SIZES.stock));
};

/** The model's prompt says only `decision`, so any change of verdict comes from the search. */
const decisions: Part = async (runs, setup) => {
  const { plain, plan } = await choose(runs, setup);
  const documents = setup.documents.test
    .filter(({ sentence_labels: labels }) => labels.indexOf("decision") === labels.length - 1)
    .slice(0, SIZES.decisions);
  const all: Settings[] = [plain, plan, { ...plan, verdict: "accept" }, { ...plan, verdict: "reject" }];
  const rows: TableRow[] = [];
  for (const settings of all) {
    const outputs = await runs.outputs(settings, documents);
    const verdicts = outputs.map(({ sentences }) => verdictOf(sentences.at(-1) ?? ""));
    const count = (verdict: Verdict | undefined) => verdicts.filter((each) => each === verdict).length;
    rows.push({
      "last label": settings.structure ? (settings.verdict ?? "decision") : "none: plain search",
      accepts: count("accept"),
      rejects: count("reject"),
      neither: count(undefined),
      "ROUGE-L": meanOf(measure(outputs, "sentence"), "rougeL").toFixed(2),
    });
  }
  return rows;
};

const sweep: Part = async (runs, setup) =>
  compared(runs, sweepOf(await choose(runs, setup)), setup.documents.test.slice(0, SIZES.sweep));

export const PARTS: Readonly<Record<string, Part>> = {
  classifiers,
  "sentence-settings": validation("sentence"),
  "segment-settings": validation("segment"),
  sentences: mainRows("sentence"),
  segments: mainRows("segment"),
  stock,
  decisions,
  sweep,
  varied,
};
