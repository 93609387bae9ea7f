// What an architecture makes of a checkpoint, and the facts about it that a runtime needs without the weights.

import { sizeOf } from "../checkpoint/weights/tensor.js";
import { type Heads, inOrder, inputsOf, type Operation } from "./operations.js";
import type { Parameters } from "./parameters.js";
import { bitsFor, bytesOfWeight, type Precision } from "./precision.js";

export type { Precision };

export interface GeneratorShape {
  readonly kind: "encoder-decoder" | "decoder-only";
  /** The width of a row of logits. */
  readonly vocabularySize: number;
  /** The longest source that the encoder takes, or the longest prompt. */
  readonly maxSourceTokens: number;
  /** Where `maxSourceTokens` is only the usual limit: the most that a caller may raise it to. */
  readonly longestSource?: number;
  /** Whether loading it with `longContext` would raise those limits. */
  readonly stretches?: boolean;
  /** Positions that the decoder has, a prompt's included. `Infinity` where they are relative. */
  readonly maxPositions: number;
}

/** What an encoder gives for a text. */
export type EncoderHead =
  /** `[labels]` logits. */
  | { readonly kind: "sequence" }
  /** `[tokens, labels]` logits. */
  | { readonly kind: "tokens" }
  /** `[tokens, width]` states after `layer` layers (0 is the embeddings), by default after all. */
  | { readonly kind: "hidden"; readonly layer?: number };

export interface GeneratorModel {
  readonly shape: Omit<GeneratorShape, "vocabularySize">;
  /** The step's result. The encoder is whatever the memories of its cross-attentions depend on. */
  readonly logits: Operation;
}

export interface EncoderModel {
  readonly maxTokens: number;
  readonly output: Operation;
  /** The row that stands for a text is that of the last such token. By default it is the first row. */
  readonly pooledToken?: number;
  /** The first of the `shiftedTokens`. */
  readonly startToken?: number;
}

/** Each method checks config.json at once, and returns what describes the model when the weights are at hand. */
export interface Architecture {
  /** Where a model with a head keeps its body: transformers' `base_model_prefix`. */
  readonly prefix: string;
  generator?(config: ConfigSource): (parameters: Parameters) => GeneratorModel;
  encoder?(config: ConfigSource, head: EncoderHead): (parameters: Parameters) => EncoderModel;
}

export interface ConfigSource {
  readonly name: string;
  readonly config: Readonly<Record<string, unknown>>;
  /** Whether to use LongRoPE's frequencies for long texts. */
  readonly longContext?: boolean;
}

/** The weight products of one pass, for a roofline. */
export interface Cost {
  readonly weightBytes: number;
  /** For each row. */
  readonly multiplyAdds: number;
}

export interface GeneratorFacts {
  readonly shape: GeneratorShape;
  /** Tokens that the encoder has an embedding for. */
  readonly sourceVocabularySize: number;
  /** The heads of each tree attention and of each cross-attention, in the order of the step's operations. */
  readonly treeLayers: readonly Heads[];
  readonly crossLayers: readonly Heads[];
  /** Keys and values over all layers: of a node of the tree, and of a source token. */
  readonly keyValueWidth: { readonly tree: number; readonly cross: number };
  readonly cost: { readonly encoder: Cost; readonly step: Cost };
}

export interface EncoderFacts extends Omit<EncoderModel, "output"> {
  readonly width: number;
  readonly vocabularySize: number;
  /** 0 if the model does not tell the texts of a pair apart. */
  readonly typeCount: number;
  readonly cost: { readonly encoder: Cost };
}

/** A generator's two passes. `memories` are the encoder's results, in the order in which the step reads them. */
export function passesOf({ logits }: GeneratorModel) {
  const step = inOrder([logits], { memories: false });
  const crossAttentions = step.filter((operation) => operation.kind === "cross-attention");
  const memories = crossAttentions.map(({ memory }) => memory);
  return { step, crossAttentions, encoder: inOrder(memories, { memories: true }) };
}

/** The values that a copy gate reads, by their names as outputs of each pass. None for a model with no encoder. */
export function copyGateInputs(model: GeneratorModel): Record<"encoder" | "step", Record<string, Operation>> {
  const { step, crossAttentions } = passesOf(model);
  const last = crossAttentions.at(-1);
  if (!last) return { encoder: {}, step: {} };
  const inputOf = (operation: Operation) => inputsOf(operation).at(-1)!;
  // The first sublayer adds its result to the decoder's input.
  const input = step.filter((operation) => operation.kind === "linear").find(({ residual }) => residual)!.residual!;
  return {
    encoder: { sourceStates: inputOf(last.memory), sourceMemory: last.memory },
    step: { sourceQueries: last.input, decoderStates: inputOf(model.logits), decoderInputs: input },
  };
}

export function generatorFacts(model: GeneratorModel, precision: Precision): GeneratorFacts {
  const { step, crossAttentions, encoder } = passesOf(model);
  const treeLayers = step.filter((operation) => operation.kind === "tree-attention").map(({ heads }) => heads);
  const crossLayers = crossAttentions.map(({ heads }) => heads);
  const widthOf = (layers: Heads[]) => layers.reduce((width, { keyCount, size }) => width + 2 * keyCount * size, 0);
  return {
    shape: { ...model.shape, vocabularySize: model.logits.width },
    sourceVocabularySize: entries(encoder, "tokens"),
    treeLayers,
    crossLayers,
    keyValueWidth: { tree: widthOf(treeLayers), cross: widthOf(crossLayers) },
    cost: { encoder: costOf(encoder, precision), step: costOf(step, precision, model.logits) },
  };
}

export function encoderFacts({ output, ...model }: EncoderModel, precision: Precision): EncoderFacts {
  const operations = inOrder([output], { memories: true });
  return {
    ...model,
    width: output.width,
    vocabularySize: entries(operations, "tokens"),
    typeCount: entries(operations, "types"),
    cost: { encoder: costOf(operations, precision) },
  };
}

function entries(operations: readonly Operation[], index: "tokens" | "types"): number {
  const lookups = operations.flatMap((operation) => (operation.kind === "embed" ? operation.lookups : []));
  return lookups.find((lookup) => lookup.index === index)?.table.shape[0] ?? 0;
}

/** `logits` is the result of the model's decoder, if it has one. */
export function costOf(operations: readonly Operation[], precision: Precision, logits?: Operation): Cost {
  const bitsOf = bitsFor(precision, logits);
  let weightBytes = 0;
  let multiplyAdds = 0;
  for (const operation of operations) {
    if (operation.kind !== "linear") continue;
    const size = sizeOf(operation.weight);
    multiplyAdds += size;
    weightBytes += size * bytesOfWeight(bitsOf(operation));
  }
  return { weightBytes, multiplyAdds };
}
