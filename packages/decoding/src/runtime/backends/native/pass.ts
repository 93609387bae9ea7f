// One graph of the addon's operators, which docs/runtime.md describes. Attributes name tensors by their offsets.

import { nativeModel } from "@steerbeam/core-native";
import type { Tensor } from "../../../checkpoint/weights/tensor.js";
import {
  type Attention,
  type CrossAttention,
  type Embed,
  groupOf,
  type HeadNorm,
  type Heads,
  type Linear,
  type Norm,
  type Operation,
  type RelativePositions,
  type TreeAttention,
} from "../../../models/operations.js";
import type { Bits } from "../../../models/precision.js";
import type { Build } from "../../graphs/lowering.js";
import { PICKED, RESULT } from "../../graphs/names.js";
import { type Attributes, OnnxGraph } from "../../graphs/onnx.js";
import { packPositions } from "./position-table.js";

type AnyAttention = Attention | TreeAttention | CrossAttention;

const OUTPUTS_AT_ONCE = 1024;
/** How many of a row's best logits are computed again in floats, by the bits of the output layer. */
const LEADERS = { 8: 8, 4: 32 };

/** A graph with the inputs that the addon feeds to all of them. */
export function nativeGraph(): OnnxGraph {
  const graph = new OnnxGraph();
  for (const name of ["tokens", "positions", "types", "shiftedTokens", PICKED]) graph.input(name, "int32", [name]);
  return graph;
}

/** Where each linear operation's matrices are stored. A decoder-only model's two graphs share them. */
export type StoredMatrices = Map<Linear, Attributes[]>;

export interface PassOptions {
  readonly build: Build;
  readonly matrices: StoredMatrices;
  readonly bitsOf: (product: Linear) => Bits;
  /**
   * For a step: the attentions whose order numbers the layers of a tree's cache, and whether its context is a prompt.
   * Without it, the rows are whole sequences.
   */
  readonly step?: { readonly layers: ReadonlyMap<Operation, number>; readonly prompt: boolean };
}

export class Pass {
  readonly #graph = nativeGraph();
  readonly #options: PassOptions;
  readonly #values = new Map<Operation, string>();
  readonly #kept = new Map<Operation, { kept: string; layer: number }>();
  readonly #rotated = new Map<Operation, string>();

  constructor(options: PassOptions) {
    this.#options = options;
  }

  /** Adds `operations`, which come after their inputs, and gives the value of the last. */
  async lower(operations: readonly Operation[]): Promise<string> {
    for (const operation of operations) {
      this.#graph.group = groupOf(operation);
      if (!this.#values.has(operation)) this.#values.set(operation, await this.#lower(operation));
    }
    return this.#value(operations.at(-1)!);
  }

  /** Stores what `reader` will attend to as a layer of the tree's context. The value orders it after `previous`. */
  async keep(reader: TreeAttention | CrossAttention, layer: number, previous = ""): Promise<string> {
    this.#graph.group = "attention";
    const source = reader.kind === "cross-attention" ? this.#value(reader.memory) : await this.#positioned(reader);
    const kept = this.#node("KeepContext", [source, previous], { ...(await this.#heads(reader)), layer });
    this.#kept.set(reader, { kept, layer });
    return kept;
  }

  /** `others` become outputs too. */
  save(name: string, result: string, others: Readonly<Record<string, Operation>> = {}): Promise<void> {
    this.#graph.output(RESULT, result);
    for (const [output, operation] of Object.entries(others)) this.#graph.output(output, this.#value(operation));
    return this.#options.build.save(name, this.#graph);
  }

  #value(operation: Operation): string {
    return this.#values.get(operation)!;
  }

  #node(operator: string, inputs: readonly string[], attributes: Attributes): string {
    return this.#graph.node(`steerbeam.${operator}`, inputs, attributes);
  }

  async #offset(data: Tensor | ArrayBufferView): Promise<number> {
    return (await this.#options.build.store(data)).offset;
  }

  #lower(operation: Operation): Promise<string> | string {
    switch (operation.kind) {
      case "embed":
        return this.#embed(operation);
      case "linear":
        return this.#linear(operation);
      case "norm":
        return this.#norm(operation);
      case "head-norm":
        return this.#headNorm(operation);
      case "add":
        return this.#graph.node("Add", [this.#value(operation.input), this.#value(operation.residual)]);
      case "mean":
        return this.#node("Mean", [this.#value(operation.input)], {});
      case "pick":
        return this.#graph.node("Gather", [this.#value(operation.input), PICKED]);
      default:
        return this.#attention(operation);
    }
  }

  async #embed({ lookups, width }: Embed): Promise<string> {
    let sum = "";
    for (const { table, index, scale = 1 } of lookups) {
      const attributes = { table: await this.#offset(table), count: table.shape[0]!, width, scale: { float: scale } };
      sum = this.#node("Embed", [index, sum], attributes);
    }
    return sum;
  }

  async #norm({ input, width, centred, epsilon, gain, bias }: Norm): Promise<string> {
    return this.#node("Norm", [this.#value(input)], {
      width,
      centred: Number(centred),
      epsilon: { float: epsilon },
      gains: await this.#offset(gain),
      biased: Number(bias !== undefined),
      biases: bias ? await this.#offset(bias) : 0,
    });
  }

  async #headNorm({ input, epsilon, gains }: HeadNorm): Promise<string> {
    const [heads, size] = gains.shape as [number, number];
    const attributes = { heads, head_size: size, epsilon: { float: epsilon }, gains: await this.#offset(gains) };
    return this.#node("HeadNorm", [this.#value(input)], attributes);
  }

  async #linear(linear: Linear): Promise<string> {
    const { matrices } = this.#options;
    if (!matrices.has(linear)) matrices.set(linear, await this.#storeMatrices(linear));
    const [first, second] = matrices.get(linear)!;
    const operator = "weights" in first! ? "FloatLinear" : "Linear";
    const input = this.#value(linear.input);
    const gate = second ? this.#node(operator, [input], { ...second, activation: "none" }) : "";
    const residual = linear.residual ? this.#value(linear.residual) : "";
    return this.#node(operator, [input, gate, residual], { ...first, activation: linear.activation ?? "none" });
  }

  /** One matrix or, for a gated product, one for each half. */
  async #storeMatrices(linear: Linear): Promise<Attributes[]> {
    const { weight, bias, width: outputs, needs, group } = linear;
    const [inputs, bits] = [linear.input.width, this.#options.bitsOf(linear)];
    const allWeights = await weight.read();
    const allBiases = (await bias?.read()) ?? new Float32Array(weight.shape[0]!);
    const stored: Attributes[] = [];
    for (let first = 0; first < allBiases.length; first += outputs) {
      const weights = allWeights.subarray(first * inputs, (first + outputs) * inputs);
      const biases = allBiases.subarray(first, first + outputs);
      if (bits !== 8 && bits !== 4) {
        stored.push({
          outputs,
          inputs,
          weights: await this.#storeFloats(weights, inputs),
          biases: await this.#offset(biases),
        });
      } else {
        const matrix = await this.#offset(nativeModel.packMatrix(weights, outputs, inputs, biases, bits));
        const leaders = group === "output" && this.#options.step ? LEADERS[bits] : 0;
        const table = leaders > 0 ? await this.#offset(weight) : 0;
        stored.push({ outputs, inputs, bits, matrix, wide: Number(needs === "wide-input"), leaders, table });
      }
    }
    return stored;
  }

  /** Packs a part at a time, so that the event loop turns and the matrix is not held twice. The parts lie end to end. */
  async #storeFloats(weights: Float32Array, inputs: number): Promise<number> {
    const offsets: number[] = [];
    for (let at = 0; at < weights.length; at += OUTPUTS_AT_ONCE * inputs) {
      const part = weights.subarray(at, at + OUTPUTS_AT_ONCE * inputs);
      offsets.push(await this.#offset(nativeModel.packFloats(part, part.length / inputs, inputs)));
    }
    return offsets[0]!;
  }

  async #attention(attention: AnyAttention): Promise<string> {
    const { step } = this.#options;
    const heads = await this.#heads(attention);
    const queries = await this.#positioned(attention);
    if (step) {
      const cached = { ...heads, layer: step.layers.get(attention)! };
      return attention.kind === "cross-attention"
        ? this.#node("ContextAttention", [queries], cached)
        : this.#node("TreeAttention", [queries, queries], { ...cached, prompt: Number(step.prompt) });
    }
    // A prompt's rows attend to what its tree has kept, so they may be only a part of it.
    const own = this.#kept.get(attention);
    if (own) return this.#node("PromptAttention", [queries, own.kept], { ...heads, layer: own.layer });
    if (attention.kind === "attention" && attention.positions) {
      const positions = await this.#storePositions(attention.positions, attention.heads);
      return this.#node("DisentangledAttention", [queries, queries], { ...heads, ...positions });
    }
    // A classifier's decoder reads the same text as its encoder, so even its cross-attention stays within a sequence.
    const source = attention.kind === "cross-attention" ? this.#value(attention.memory) : queries;
    const causal = attention.kind === "attention" && attention.causal === true;
    return this.#node("SequenceAttention", [queries, source], { ...heads, causal: Number(causal) });
  }

  async #storePositions({ keys, queries, buckets }: RelativePositions, heads: Heads): Promise<Attributes> {
    return {
      positions: keys.shape[0]!,
      position_keys: await this.#offset(packPositions(await keys.read(), heads)),
      position_queries: await this.#offset(packPositions(await queries.read(), heads)),
      buckets: await this.#offset(buckets),
      reach: (buckets.length - 1) / 2,
    };
  }

  /** An attention's input, with its queries and keys turned if positions are rotary. */
  async #positioned(attention: AnyAttention): Promise<string> {
    const input = this.#value(attention.input);
    if (attention.kind === "cross-attention" || !attention.rotary) return input;
    if (!this.#rotated.has(attention)) {
      const { heads, rotary } = attention;
      const attributes = {
        heads: heads.count + heads.keyCount,
        head_size: heads.size,
        pairs: rotary.frequencies.length,
        gain: { float: rotary.gain },
        frequencies: await this.#offset(rotary.frequencies),
      };
      this.#rotated.set(attention, this.#node("Rotary", [input, "positions"], attributes));
    }
    return this.#rotated.get(attention)!;
  }

  async #heads(attention: AnyAttention): Promise<Attributes> {
    const { count, keyCount, size, scale } = attention.heads;
    const keyColumn = attention.kind === "cross-attention" ? 0 : count * size;
    const { relativeBias: bias, window = 0 } =
      attention.kind === "cross-attention" ? ({} as Partial<Attention>) : attention;
    return {
      heads: count,
      key_heads: keyCount,
      head_size: size,
      scale: { float: scale },
      window,
      key_column: keyColumn,
      value_column: keyColumn + keyCount * size,
      bias: bias ? await this.#offset(bias) : 0,
      bias_reach: bias ? (bias.shape[1]! - 1) / 2 : 0,
    };
  }
}
