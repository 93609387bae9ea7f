// The four tasks: their rows, models and settings, and what Mao et al. (2021) published for them.
import { join } from "node:path";
import type { GenerateOptions } from "@steerbeam/decoding";
import { z } from "zod";
import { readRows } from "../../tools/support/rows.ts";
import type { FigureName } from "./scores.ts";
import type { Example, Search, SearchSettings, Splits } from "./types.ts";

export type Row = Readonly<Record<string, string>>;

export interface Task {
  /** A task with no `train` rows gets only the base and the oracles. */
  splits(data: string): Splits<Row>;
  /** A task without one fine-tunes its own. */
  readonly model?: string;
  /** Templates over a row: for the text that phrases come from, and for the prompt. */
  readonly source: string;
  readonly template: string;
  /** Names of a row's fields. */
  readonly reference: string;
  readonly context?: string;
  readonly options: Pick<GenerateOptions, "maxNewTokens" | "maxSourceTokens" | "noRepeatNgram">;
  /** No system requires more. */
  readonly maxPhrases?: number;
  /** The settings among which each search is tuned, by the first of `metrics`. */
  readonly choices: Partial<Record<Search, readonly SearchSettings[]>>;
  readonly metrics: readonly [FigureName, ...FigureName[]];
  readonly published: {
    readonly analysis: Record<"perRow" | "availability" | "fulfilment", number>;
    readonly extractor?: readonly [precision: number, recall: number, f1: number];
    /** In the order of `metrics`. */
    readonly systems: Readonly<Record<string, readonly number[]>>;
  };
}

const read = (path: string, ...fields: string[]): Row[] =>
  readRows(path, z.object(Object.fromEntries(["id", ...fields].map((field) => [field, z.string()]))));

/** An undefined width leaves it to Steerbeam: 4, plus one for each token of the phrases. */
const widths = (beams: (number | undefined)[], settings: SearchSettings[] = [{}]): SearchSettings[] =>
  beams.flatMap((width) => settings.map((each) => (width ? { beams: width, ...each } : each)));
const OTHER_LENGTHS = [{ lengthPenalty: 0.5 }, { lengthPenalty: 1.5 }];

export const TASKS: Readonly<Record<string, Task>> = {
  "squad-qg": {
    splits(data) {
      const split = (name: string) => read(join(data, "squad-qg", `${name}.jsonl`), "sentence", "answer", "question");
      const [train, validation, test] = [split("train"), split("dev"), split("test")];
      // Neighbouring rows share a paragraph.
      return { train, validation, tune: validation.filter((_, index) => index % 2 === 0), test };
    },
    source: "{sentence}",
    reference: "question",
    context: "answer",
    template: "answer: {answer} context: {sentence}",
    options: { maxNewTokens: 48 },
    choices: {
      base: [...widths([1, 4, 10]), ...widths([4], OTHER_LENGTHS)],
      oracle: [...widths([undefined, 20]), ...OTHER_LENGTHS],
      strict: [{}, ...OTHER_LENGTHS],
      filter: [
        ...widths([undefined, 4], [{ filterRank: 5 }, { filterRank: 2 }]),
        ...[...OTHER_LENGTHS, { beams: 10 }, { filterProbability: 0.2 }].map((each) => ({ filterRank: 2, ...each })),
      ],
    },
    metrics: ["cocoRougeL", "bleu4", "meteor", "rougeL"],
    published: {
      analysis: { perRow: 1.15, availability: 73.5, fulfilment: 46.6 },
      extractor: [0.291, 0.629, 0.398],
      systems: {
        base: [49.59, 21.23, 23.76],
        copy: [49.89, 22.29, 24.16],
        "copy + strict": [46.65, 19.47, 24.3],
        "copy + filter": [51.69, 23.98, 25.44],
        "oracle, all": [54.81],
        "oracle, available": [53.81],
      },
    },
  },

  xsum: {
    splits: (data) => ({ test: read(join(data, "xsum", "test.jsonl"), "source", "reference") }),
    model: "google/flan-t5-small",
    source: "{source}",
    reference: "reference",
    template: "Summarize this article in one sentence: {source}",
    options: { maxNewTokens: 64, noRepeatNgram: 3 },
    choices: { base: widths([10]), oracle: widths([10]) },
    metrics: ["rougeL", "rouge1", "rouge2"],
    published: {
      analysis: { perRow: 2.76, availability: 47.7, fulfilment: 48.7 },
      systems: {
        base: [37.25],
        "oracle, all": [41.13],
        "oracle, available": [37.72],
      },
    },
  },

  "wizard-of-wikipedia": {
    splits: (data) => ({
      test: read(join(data, "wizard-of-wikipedia", "valid.jsonl"), "topic", "knowledge", "message", "reference"),
    }),
    model: "google/flan-t5-small",
    source: "{topic}\n{knowledge}\n{message}",
    reference: "reference",
    template: "Reply to the message about {topic}, using the fact. Fact: {knowledge} Message: {message} Reply:",
    options: { maxNewTokens: 48, noRepeatNgram: 3 },
    choices: { base: widths([10]), oracle: widths([10]) },
    metrics: ["rougeL", "unigramF1"],
    published: {
      analysis: { perRow: 1.01, availability: 62.6, fulfilment: 55.7 },
      systems: {
        base: [35.82, 39.1],
        "oracle, all": [37.7],
        "oracle, available": [36.95],
      },
    },
  },

  cnndm: {
    splits(data) {
      // The file's two origins differ in their references' spacing, so each split takes rows from all along it.
      const rows = read(join(data, "cnndm", "test.jsonl"), "source", "reference");
      const quarters = (...wanted: number[]) => rows.filter((_, index) => wanted.includes(index % 4));
      return { train: quarters(0, 1), validation: quarters(2), test: quarters(3) };
    },
    model: "facebook/bart-large-cnn",
    source: "{source}",
    reference: "reference",
    template: "{source}",
    options: { maxSourceTokens: 512 },
    maxPhrases: 3,
    choices: { base: widths([4]), oracle: widths([8]), strict: widths([8]), filter: widths([8]) },
    metrics: ["rougeLsum", "rouge1", "rouge2"],
    published: {
      analysis: { perRow: 6.68, availability: 88.7, fulfilment: 58.9 },
      extractor: [0.52, 0.501, 0.51],
      systems: {
        base: [40.06],
        copy: [40.6],
        strict: [40.04],
        filter: [40.05],
        "oracle, all": [42.84],
        "oracle, available": [41.67],
      },
    },
  },
};

const fill = (template: string, row: Row) => template.replace(/\{(\w+)\}/g, (_, field: string) => row[field]!);

export const exampleOf = (task: Task, row: Row): Example => ({
  id: row.id!,
  prompt: fill(task.template, row),
  source: fill(task.source, row),
  reference: row[task.reference]!,
  context: task.context && row[task.context],
});
