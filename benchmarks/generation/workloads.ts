// What is timed. Every engine gets the same sources, beams, limits and threads.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { GenerateOptions } from "@steerbeam/decoding";
import { bleu, type Difference, rouge, type TextItem } from "@steerbeam/metrics";
import { z } from "zod";
import { inRoot, tinyModel } from "../../tools/support/paths.ts";
import { Pair, readRows } from "../../tools/support/rows.ts";

interface Quality {
  readonly name: string;
  /** From the metric's own scale to points. */
  readonly scale: number;
  /** A system's score, and the paired bootstrap interval of its change from a baseline. */
  compare(system: TextItem[], baseline: TextItem[]): Promise<Difference>;
}

export interface Workload {
  readonly model: string;
  /** Under --data. With none, the bundled articles are used. */
  readonly file?: string;
  /** How to read a row of it that is not a pair. */
  readonly row?: z.ZodType<Pair>;
  readonly count: number;
  readonly batch: number;
  /** Sources in one call. Default 1. */
  readonly perCall?: number;
  readonly withoutPeers?: boolean;
  readonly options: GenerateOptions;
  /** Turns a row of the file into an input. */
  readonly prepare?: (row: Pair) => Pair;
  readonly quality: Quality;
}

export const rougeL: Quality = {
  name: "ROUGE-L",
  scale: 100,
  compare: async (system, baseline) => (await rouge.compare(system, baseline, { stem: true })).differences.rougeL!,
};
const corpusBleu: Quality = {
  name: "BLEU",
  scale: 1,
  compare: async (system, baseline) => (await bleu.compare(system, baseline)).differences.bleu!,
};

export const WORKLOADS = {
  news: {
    model: "facebook/bart-large-cnn",
    file: "cnndm/test.jsonl",
    count: 10,
    batch: 1,
    // The checkpoint's own settings, spelt out for CTranslate2.
    options: {
      beams: 4,
      minNewTokens: 55,
      maxNewTokens: 141,
      lengthPenalty: 2,
      noRepeatNgram: 3,
      maxSourceTokens: 1024,
    },
    quality: rougeL,
  },
  translation: {
    model: "google-t5/t5-small",
    file: "wmt17-terms/test.jsonl",
    count: 192,
    batch: 32,
    // Engines that pad sort a call's sources by length, so a call holds several batches.
    perCall: 96,
    options: { beams: 4, maxNewTokens: 128, lengthPenalty: 1, maxSourceTokens: 512 },
    prepare: ({ source, reference }) => ({ source: `translate English to German: ${source}`, reference }),
    quality: corpusBleu,
  },
  continuation: {
    model: "openai-community/gpt2",
    file: "cnndm/test.jsonl",
    count: 8,
    batch: 1,
    options: { beams: 4, minNewTokens: 64, maxNewTokens: 64, lengthPenalty: 1, maxSourceTokens: 512 },
    prepare: ({ source }) => {
      const words = source.split(/\s+/);
      return { source: words.slice(0, 40).join(" "), reference: words.slice(40, 90).join(" ") };
    },
    quality: rougeL,
  },
  chat: {
    model: "HuggingFaceTB/SmolLM2-135M-Instruct",
    file: "squad-qg/test.jsonl",
    row: z
      .object({ question: z.string(), sentence: z.string() })
      .transform(({ question, sentence }) => ({ source: question, reference: sentence })),
    withoutPeers: true,
    count: 24,
    batch: 1,
    options: { chat: true, beams: 1, maxNewTokens: 64 },
    quality: rougeL,
  },
  // Seeded random weights: it needs no download and no Python, and times everything but the arithmetic.
  tiny: {
    model: tinyModel("bart"),
    withoutPeers: true,
    count: 3,
    batch: 1,
    options: { beams: 4, minNewTokens: 16, maxNewTokens: 16 },
    quality: rougeL,
  },
} satisfies Record<string, Workload>;

/** A workload's inputs. The bundled articles stand in for missing news, and any other missing file gives none. */
export function itemsOf(workload: Workload, data: string, count: number, skip: number): Pair[] {
  const { file, row = Pair, prepare = (pair) => pair } = workload;
  const bundled = () => readRows(inRoot("examples/articles.jsonl"), Pair, count).map(prepare);
  if (!file) return bundled();
  const path = join(data, file);
  if (existsSync(path)) return readRows(path, row, count, skip).map(prepare);
  if (!file.startsWith("cnndm")) return [];
  console.error(`${path} is missing, so the short bundled articles stand in. The figures will not match the docs'.`);
  return bundled();
}
