// What is timed. Every engine gets the same sources, beams, limits and threads.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { bleu, rouge } from "@steerbeam/metrics";
import { readRows } from "../support/rows.mjs";

const BUNDLED = fileURLToPath(new URL("../../examples/articles.jsonl", import.meta.url));

const TINY = fileURLToPath(new URL("../../packages/decoding/test/fixtures/models/bart", import.meta.url));

/** `compare` gives a system's score in points, and the paired bootstrap interval of its change from a baseline. */
const inPoints = (name, scale, compare) => ({
  name,
  async compare(system, baseline) {
    const { system: score, low, high } = await compare(system, baseline);
    return { score: scale * score, low: scale * low, high: scale * high };
  },
});
const rougeL = inPoints("ROUGE-L", 100, async (a, b) => (await rouge.compare(a, b, { stem: true })).differences.rougeL);
const corpusBleu = inPoints("BLEU", 1, async (a, b) => (await bleu.compare(a, b)).differences.bleu);

export const WORKLOADS = {
  news: {
    model: "facebook/bart-large-cnn",
    file: "cnndm/test.jsonl",
    count: 5,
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
    item: ({ source, reference }) => ({ source, reference }),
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
    item: ({ source, reference }) => ({ source: `translate English to German: ${source}`, reference }),
    quality: corpusBleu,
  },
  continuation: {
    model: "openai-community/gpt2",
    file: "cnndm/test.jsonl",
    count: 8,
    batch: 1,
    options: { beams: 4, minNewTokens: 64, maxNewTokens: 64, lengthPenalty: 1, maxSourceTokens: 512 },
    item: ({ source }) => {
      const words = source.split(/\s+/);
      return { source: words.slice(0, 40).join(" "), reference: words.slice(40, 90).join(" ") };
    },
    quality: rougeL,
  },
  // Seeded random weights: it needs no download and no Python, and times everything but the arithmetic.
  tiny: {
    model: TINY,
    withoutPeers: true,
    count: 3,
    batch: 1,
    options: { beams: 4, minNewTokens: 16, maxNewTokens: 16 },
    item: ({ source, reference }) => ({ source, reference }),
    quality: rougeL,
  },
};

/** A workload's sources and references: from the data set under `data`, or else the bundled articles. */
export function itemsOf({ file, item }, data, count, skip) {
  if (!file) return readRows(BUNDLED, count).map(item);
  const path = join(data, file);
  if (existsSync(path)) return readRows(path, count, skip).map(item);
  if (!file.startsWith("cnndm")) return undefined;
  console.error(`${path} is missing, so the short bundled articles stand in. The figures will not match the docs'.`);
  return readRows(BUNDLED, count).map(item);
}
