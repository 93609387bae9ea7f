// The metrics by their names on the command line: each one's flags, what it reads from a row, and how it is shown.
import type { Checker, Embedder, Tagger, TextGenerator } from "@steerbeam/decoding";
import * as library from "@steerbeam/metrics";
import type { Row } from "../io/entry.js";
import type { ModelFlags } from "../model-options.js";
import { coverageItemOf, fulfilmentItemOf, likelihoodItemOf, structureItemOf, supportItemOf } from "./items.js";

export interface MetricFlags
  extends ModelFlags,
    Pick<library.RougeOptions, "stem" | "splitSentences">,
    Pick<library.BleuOptions, "tokenizer" | "lowercase" | "smoothing">,
    Pick<library.BertScoreOptions, "idf" | "rescale">,
    library.TerOptions,
    Pick<library.CoverageOptions, "ignoreCase">,
    library.FulfilmentOptions {
  readonly rougeTokenizer?: library.RougeOptions["tokenizer"];
  readonly rougeOrder?: string;
  readonly wordnet?: boolean;
  readonly tagger?: string;
  readonly model?: string;
  readonly layer?: number;
  readonly checker?: string;
  readonly likelihoodModel?: string;
  readonly template?: string;
  readonly chat?: boolean;
  readonly glossary?: string;
  readonly from?: string;
  readonly to?: string;
}

export interface Resources {
  synonyms?: library.Thesaurus;
  embedder?: Embedder;
  judge?: Tagger;
  entailment?: Checker;
  generator?: TextGenerator;
  /** The targets of the glossary's terms in a source. */
  targetsOf?: (source: string) => library.Phrase[];
}

export interface Entry<Input = unknown, Options = object, Scores = object> {
  readonly metric: library.CorpusMetric<Input, Options, Scores>;
  /** The key of its scores in the JSON, or `null` for the top level. @default its name */
  readonly key?: string | null;
  /** Flags that it passes on as the library options of the same names. */
  readonly flags?: readonly (keyof MetricFlags & keyof NoInfer<Options>)[];
  /** Its other flags, which `options` or `withResources` reads. */
  readonly otherFlags?: readonly (keyof MetricFlags)[];
  options?(settings: MetricFlags & Resources): NoInfer<Options>;
  /** By default it reads a candidate and its references. */
  itemOf?(row: Row, settings: MetricFlags & Resources): NoInfer<Input>;
  figures(scores: Scores, resources: Resources): Figure[];
}

/** Checks that an entry's parts agree on their types, then erases them so that entries can share a table. */
const entry = <Input, Options, Scores>(definition: Entry<Input, Options, Scores>) => definition as unknown as Entry;

/** A line of the table. `name` is the figure's key in the library's intervals. */
const figure = (name: string, label: string, value: number, detail = "") => ({ name, label, value, detail, scale: 1 });

export type Figure = ReturnType<typeof figure>;

/** A figure from 0 to 1, which the table shows as a percentage. */
const share: typeof figure = (...parts) => ({ ...figure(...parts), scale: 100 });

const percent = (value: number) => (100 * value).toFixed(2);

const fScore = (name: string, label: string, { precision, recall, f1 }: library.PrecisionRecall) =>
  share(name, label, f1, `F1; precision ${percent(precision)}, recall ${percent(recall)}`);

const chrfEntry = (label: string, wordOrder: number) =>
  entry({
    metric: library.chrf,
    flags: ["lowercase"],
    options: () => ({ wordOrder }),
    figures: ({ score }) => [figure(label.toLowerCase(), label, score)],
  });

const editEntry = (key: string, label: string, unit: "character" | "word") =>
  entry({
    metric: library.editDistance,
    key,
    options: () => ({ unit }),
    figures: (scores) => [figure(key, label, scores.distance, `edits a row; similarity ${percent(scores.similarity)}`)],
  });

const structureEntry = (key: string, label: string, unit: "sentence" | "segment") =>
  entry({
    metric: library.structureSimilarity,
    key,
    otherFlags: ["tagger"],
    options: () => ({ unit }),
    itemOf: structureItemOf,
    figures: ({ similarity, totalEdits }, { judge }) => [
      share(key, label, similarity, `total edits ${totalEdits}, by the ${judge ? "tagger's" : "guide's own"} labels`),
    ],
  });

export const CATALOG = {
  rouge: entry({
    metric: library.rouge,
    key: null,
    flags: ["stem", "splitSentences"],
    otherFlags: ["rougeTokenizer", "rougeOrder"],
    options: ({ rougeTokenizer, rougeOrder = "2" }) => ({ tokenizer: rougeTokenizer, maxOrder: Number(rougeOrder) }),
    figures: (all) => Object.entries(all).map(([name, each]) => fScore(name, name.replace("rouge", "ROUGE-"), each)),
  }),
  bleu: entry({
    metric: library.bleu,
    flags: ["tokenizer", "lowercase", "smoothing"],
    figures({ score, precisions, brevityPenalty }) {
      const orders = precisions.map((precision) => precision.toFixed(1)).join("/");
      return [figure("bleu", "BLEU", score, `precisions ${orders}, brevity penalty ${brevityPenalty.toFixed(3)}`)];
    },
  }),
  chrf: chrfEntry("chrF", 0),
  "chrf++": chrfEntry("chrF++", 2),
  ter: entry({
    metric: library.ter,
    flags: ["caseSensitive", "normalized", "noPunct", "asianSupport"],
    figures: ({ score, totalEdits }) => [figure("ter", "TER", score, `lower is better; total edits ${totalEdits}`)],
  }),
  meteor: entry({
    metric: library.meteor,
    flags: ["tokenizer"],
    otherFlags: ["wordnet"],
    options: ({ synonyms }) => ({ synonyms }),
    figures: ({ score, variant }) => [share("meteor", "METEOR", score, variant)],
  }),
  coco: entry({
    metric: library.coco,
    flags: ["tokenizer", "lowercase"],
    figures: (scores) =>
      Object.entries(scores).map(([name, value]) =>
        share(`coco.${name}`, `coco ${name.slice(0, -1).toUpperCase()}-${name.at(-1)}`, value),
      ),
  }),
  f1: entry({
    metric: library.unigramF1,
    key: "unigramF1",
    figures: ({ f1 }) => [share("unigramF1", "Unigram F1", f1)],
  }),
  edit: editEntry("editDistance", "Edit distance", "character"),
  "word-edit": editEntry("wordEditDistance", "Word edit distance", "word"),
  structure: structureEntry("structure", "Structure", "sentence"),
  segments: structureEntry("segmentStructure", "Segment structure", "segment"),
  coverage: entry({
    metric: library.phraseCoverage,
    flags: ["ignoreCase"],
    otherFlags: ["match", "glossary", "from", "to"],
    options: ({ match }) => ({ match: match === "inflected" ? match : undefined }),
    itemOf: coverageItemOf,
    figures: ({ score, met, total, complete }) => [
      share("coverage", "Coverage", score, `${met} of ${total} phrases; ${percent(complete)}% of rows have all theirs`),
    ],
  }),
  fulfilment: entry({
    metric: library.phraseFulfilment,
    flags: ["match"],
    itemOf: fulfilmentItemOf,
    figures: ({ total, available, fulfilled, fulfilledAvailable: both, ...shares }) => [
      share("availability", "Availability", shares.availability, `${available} of ${total} phrases are in the source`),
      share("fulfilment", "Fulfilment", shares.fulfilment, `${fulfilled} of ${total} are in the output`),
      share(
        "fulfilmentOfAvailable",
        "Of the available",
        shares.fulfilmentOfAvailable,
        `${both} of ${available} are in both`,
      ),
    ],
  }),
  support: entry({
    metric: library.support,
    otherFlags: ["checker", "precision", "device"],
    options: ({ entailment }) => ({ checker: entailment ?? ("overlap" as const) }),
    itemOf: supportItemOf,
    figures: ({ score, supported, novelFacts, copied }) => [
      share("support", "Support", score, "the mean over sentences"),
      share("supported", "Supported", supported, "of the sentences"),
      share("novelFacts", "Novel facts", novelFacts, "of the numbers, dates and names are not in the source"),
      share("copied", "Copied", copied, "of the runs of four words are the source's"),
    ],
  }),
  likelihood: entry({
    metric: library.likelihood,
    otherFlags: ["likelihoodModel", "template", "chat", "precision", "device"],
    options: ({ generator, likelihoodModel: name, chat }) => ({
      model: {
        name,
        likelihood: (source: string, texts: readonly string[]) => generator!.likelihood(source, texts, { chat }),
      },
    }),
    itemOf: likelihoodItemOf,
    figures: ({ score, perplexity, tokens }) => [
      figure("likelihood", "Likelihood", score, `the mean log-probability of ${tokens} tokens`),
      figure("perplexity", "Perplexity", perplexity, "lower is better"),
    ],
  }),
  bertscore: entry({
    metric: library.bertScore,
    key: "bertScore",
    flags: ["idf", "rescale"],
    otherFlags: ["model", "layer", "precision", "device", "revision"],
    options: ({ embedder }) => ({ embedder: embedder! }),
    figures: (scores) => [fScore("bertScore", "BERTScore", scores)],
  }),
};

export type MetricName = keyof typeof CATALOG;
