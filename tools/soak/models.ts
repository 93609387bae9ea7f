// The tiny models that stay loaded through a soak, so that whatever they keep from a request accumulates.
import {
  loadEmbedder,
  loadExtractor,
  loadGenerator,
  loadGuide,
  type Precision,
  type TextGenerator,
} from "@steerbeam/decoding";
import { trainCopyGate } from "@steerbeam/decoding/internal";
import { tinyModel } from "../support/paths.ts";

export const GENERATORS = ["bart", "t5", "gpt2", "llama"];
export const PRECISIONS: readonly Precision[] = ["int8", "int4", "fp16", "fp32"];

const KEPT_LOADED: [name: string, precision: Precision][] = [
  ...GENERATORS.map((name): [string, Precision] => [name, "int8"]),
  ["bart", "fp16"],
  ["t5", "fp32"],
  ["gpt2", "fp32"],
];

export type Models = Awaited<ReturnType<typeof loadModels>>;

export async function loadModels() {
  const generators: { name: string; model: TextGenerator }[] = [];
  for (const [name, precision] of KEPT_LOADED) {
    generators.push({ name, model: await loadGenerator(tinyModel(name), { precision, threads: 1 }) });
  }
  const options = { precision: "int8", threads: 1 } as const;
  const descriptions = { praise: "This is praise.", blame: "This is blame." };
  const examples = ["ferry town", "rain deck", "bread crew"].map((text) => ({ source: text, reference: text }));
  return {
    generators,
    guides: [
      await loadGuide(tinyModel("bert"), options),
      await loadGuide(tinyModel("bart-mnli"), { ...options, descriptions }),
    ],
    extractor: await loadExtractor("entities", { ...options, model: tinyModel("bert-ner") }),
    embedder: await loadEmbedder(tinyModel("roberta"), { threads: 1 }),
    copy: (await trainCopyGate(tinyModel("t5"), examples, options)).gate,
  };
}
