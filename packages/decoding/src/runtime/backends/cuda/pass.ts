// One graph of stock operators. The rows of all inputs lie together in it, with no padding.

import {
  type Activation,
  type CrossAttention,
  type Embed,
  groupOf,
  type HeadNorm,
  type Linear,
  type Norm,
  type Operation,
} from "../../../models/operations.js";
import { PICKED } from "../../graphs/names.js";
import { DeviceGraph } from "./graph.js";
import { PagedAttention } from "./paged-attention.js";
import type { Storage } from "./storage.js";
import { TextAttention } from "./text-attention.js";

const ACTIVATIONS = {
  relu: ["Relu"],
  tanh: ["Tanh"],
  gelu: ["com.microsoft.Gelu"],
  "gelu-tanh": ["com.microsoft.FastGelu"],
  "gelu-sigmoid": ["com.microsoft.QuickGelu", 1.702],
  silu: ["com.microsoft.QuickGelu", 1],
} as const satisfies Record<Activation, readonly [operator: string, alpha?: number]>;

export class Pass {
  readonly #graph = new DeviceGraph();
  readonly #values = new Map<Operation, string>();
  readonly #text: TextAttention;
  readonly #paged: PagedAttention;

  private constructor(private readonly storage: Storage) {
    this.#text = new TextAttention(this.#graph, storage);
    this.#paged = new PagedAttention(this.#graph, storage);
  }

  /** `operations` come after their inputs. */
  static async of(operations: readonly Operation[], storage: Storage): Promise<Pass> {
    const pass = new Pass(storage);
    for (const operation of operations) {
      pass.#graph.group = groupOf(operation);
      pass.#values.set(operation, await pass.#lower(operation));
    }
    return pass;
  }

  /** Stores what `reader` will attend to as the next layer of the sources' cache. */
  keep({ memory, width, heads }: CrossAttention): void {
    this.#graph.group = "attention";
    this.#paged.write(this.#graph.split(this.#values.get(memory)!, [width, width]), heads);
  }

  finish(outputs: Readonly<Record<string, Operation>>): DeviceGraph {
    for (const [name, operation] of Object.entries(outputs)) this.#graph.output(name, this.#values.get(operation)!);
    return this.#graph;
  }

  #lower(operation: Operation): Promise<string> | string {
    if (operation.kind === "embed") return this.#embed(operation);
    const input = this.#values.get(operation.input)!;
    switch (operation.kind) {
      case "linear":
        return this.#linear(operation, input);
      case "norm":
        return this.#norm(operation, input);
      case "head-norm":
        return this.#headNorm(operation, input);
      case "add":
        return this.#graph.node("Add", [input, this.#values.get(operation.residual)!]);
      case "mean":
        return this.#text.mean(input, operation.width);
      case "attention":
        return this.#text.overText(operation, input);
      case "tree-attention":
        return this.#paged.overTree(operation, input);
      case "cross-attention":
        return this.#values.has(operation.memory)
          ? this.#text.overMemory(operation, input, this.#values.get(operation.memory)!)
          : this.#paged.overSource(operation, input);
      case "pick":
        return this.#graph.node("Gather", [input, this.#graph.indices(PICKED, "pickedRows")]);
    }
  }

  async #embed({ lookups }: Embed): Promise<string> {
    const [graph, { type }] = [this.#graph, this.storage];
    const terms: string[] = [];
    for (const { table, index, scale } of lookups) {
      const rows = graph.node("Gather", [await this.storage.tensor(graph, table, type), graph.indices(index, "rows")]);
      terms.push(graph.times(graph.widen(rows, type), scale));
    }
    return terms.reduce((sum, term) => graph.node("Add", [sum, term]));
  }

  async #linear(linear: Linear, input: string): Promise<string> {
    const [graph, storage] = [this.#graph, this.storage];
    const type = linear.needs === "float" || linear.large ? "float32" : storage.type;
    const weight = await storage.tensor(graph, linear.weight, type);
    let y = graph.widen(graph.product("Gemm", graph.narrow(input, type), weight, type, { transB: 1 }), type);
    if (linear.bias) y = graph.node("Add", [y, await storage.tensor(graph, linear.bias)]);
    const [gate, gated] = linear.gated ? graph.split(y, [linear.width, linear.width]) : [y];
    y = gate!;
    if (linear.activation) {
      const [operator, alpha] = ACTIVATIONS[linear.activation];
      y = graph.node(operator, [y], alpha === undefined ? {} : { alpha: { float: alpha } });
    }
    if (gated) y = graph.node("Mul", [y, gated]);
    return linear.residual ? graph.node("Add", [y, this.#values.get(linear.residual)!]) : y;
  }

  async #headNorm({ width, epsilon, gains }: HeadNorm, input: string): Promise<string> {
    const graph = this.#graph;
    const [count, size] = gains.shape as [number, number];
    const [heads, rest] = graph.split(input, [count * size, width - count * size]);
    const inputs = [graph.reshape(heads!, [0, count, size]), graph.constant("float32", Array(size).fill(1))];
    const normed = graph.node("SimplifiedLayerNormalization", inputs, { epsilon: { float: epsilon } });
    const scaled = graph.node("Mul", [normed, await this.storage.tensor(graph, gains)]);
    return graph.node("Concat", [graph.reshape(scaled, [0, -1]), rest!], { axis: -1 });
  }

  async #norm({ centred, epsilon, gain, bias }: Norm, input: string): Promise<string> {
    const inputs = [input, await this.storage.tensor(this.#graph, gain)];
    if (bias) inputs.push(await this.storage.tensor(this.#graph, bias));
    const operator = centred ? "LayerNormalization" : "SimplifiedLayerNormalization";
    return this.#graph.node(operator, inputs, { epsilon: { float: epsilon } });
  }
}
