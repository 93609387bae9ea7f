// One graph of stock operators. The rows of all inputs lie together in it, with no padding.

import {
  type Activation,
  type CrossAttention,
  type Embed,
  groupOf,
  type HeadNorm,
  inputsOf,
  type Linear,
  type Norm,
  type Operation,
} from "../../../models/operations.js";
import { PICKED } from "../../graphs/names.js";
import { DeviceGraph, type FloatType, floats, type Typed } from "./graph.js";
import { PagedAttention, tableTypes } from "./paged-attention.js";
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
  readonly #values = new Map<Operation, Typed>();
  readonly #readers = new Map<Operation, Operation[]>();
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
      pass.#readers.set(operation, []);
      for (const input of inputsOf(operation)) pass.#readers.get(input)!.push(operation);
    }
    for (const operation of operations) {
      pass.#graph.group = groupOf(operation);
      // A norm may have come with the product before it.
      if (!pass.#values.has(operation)) pass.#values.set(operation, await pass.#lower(operation));
    }
    return pass;
  }

  /** Stores what `reader` will attend to as the next layer of the sources' cache. */
  keep({ memory, width, heads }: CrossAttention): void {
    this.#graph.group = "attention";
    this.#paged.write(this.#graph.parts(this.#values.get(memory)!, [width, width]), heads);
  }

  finish(outputs: Readonly<Record<string, Operation>>): DeviceGraph {
    const values = Object.entries(outputs).map(([name, operation]) => [name, this.#floats(operation)] as const);
    for (const [name, value] of values) this.#graph.output(name, value);
    return this.#graph;
  }

  #floats(operation: Operation): string {
    return this.#graph.as(this.#values.get(operation)!, "float32");
  }

  async #lower(operation: Operation): Promise<Typed> {
    if (operation.kind === "embed") return floats(await this.#embed(operation));
    const input = this.#values.get(operation.input)!;
    const widened = () => this.#floats(operation.input);
    switch (operation.kind) {
      case "linear":
        return this.#linear(operation, input);
      case "norm":
        return floats(await this.#norm(operation, widened()));
      case "head-norm":
        return floats(await this.#headNorm(operation, widened()));
      case "add":
        return floats(this.#graph.node("Add", [widened(), this.#floats(operation.residual)]));
      case "mean":
        return floats(this.#text.mean(widened(), operation.width));
      case "attention":
        return this.#text.overText(operation, widened());
      case "tree-attention":
        return this.#paged.overTree(operation, input);
      case "cross-attention":
        return this.#values.has(operation.memory)
          ? this.#text.overMemory(operation, widened(), this.#floats(operation.memory))
          : this.#paged.overSource(operation, input);
      case "pick":
        return { ...input, name: this.#graph.node("Gather", [input.name, this.#graph.indices(PICKED, "pickedRows")]) };
    }
  }

  /** The type in which `operation` reads its input. */
  #typeRead(operation: Operation): FloatType {
    const { storage } = this;
    if (operation.kind === "linear") return operation.needs === "float" || operation.large ? "float32" : storage.type;
    const paged = operation.kind === "cross-attention" || (operation.kind === "tree-attention" && !operation.rotary);
    return paged ? tableTypes(storage, operation.heads)[0] : "float32";
  }

  async #embed({ lookups }: Embed): Promise<string> {
    const [graph, { type }] = [this.#graph, this.storage];
    const terms: string[] = [];
    for (const { table, index, scale } of lookups) {
      const name = graph.node("Gather", [await this.storage.tensor(graph, table, type), graph.indices(index, "rows")]);
      terms.push(graph.times(graph.as({ name, type }, "float32"), scale));
    }
    return terms.reduce((sum, term) => graph.node("Add", [sum, term]));
  }

  async #linear(linear: Linear, input: Typed): Promise<Typed> {
    const [graph, storage] = [this.#graph, this.storage];
    const { bias, activation, residual, gated, width } = linear;
    const readers = this.#readers.get(linear)!;
    const read = this.#typeRead(linear);
    const factors = [graph.as(input, read), await storage.tensor(graph, linear.weight, read)];
    const product = { name: graph.rounded(read, "Gemm", factors, { transB: 1 }), type: read };
    // What will only be rounded again is not widened in between.
    const staysNarrow = readers.every(
      (reader) => this.#typeRead(reader) === "float16" && !isResidualOf(reader, linear),
    );
    const type = staysNarrow && readers.length > 0 && !residual ? read : "float32";
    let y = graph.as(product, type);

    const norm = readers.find((reader) => reader.kind === "norm");
    if (norm && residual && !activation && !gated) return floats(await this.#sumAndNorm(linear, y, norm));
    if (bias) y = graph.rounded(type, "Add", [y, await storage.tensor(graph, bias, type)]);
    const [gate, other] = gated ? graph.split(y, [width, width]) : [y];
    y = gate!;
    if (activation) {
      const [operator, alpha] = ACTIVATIONS[activation];
      y = graph.rounded(type, operator, [y], alpha === undefined ? {} : { alpha: { float: alpha } });
    }
    if (other) y = graph.rounded(type, "Mul", [y, other]);
    return { name: residual ? graph.node("Add", [y, this.#floats(residual)]) : y, type };
  }

  /** One kernel adds a product's bias and residual, and gives the norm of the sum too. */
  async #sumAndNorm({ bias, residual }: Linear, product: string, norm: Norm): Promise<string> {
    const graph = this.#graph;
    const inputs = [product, this.#floats(residual!)];
    for (const tensor of [norm.gain, ...(norm.centred ? [norm.bias] : []), bias])
      inputs.push(tensor ? await this.storage.tensor(graph, tensor) : "");
    graph.group = groupOf(norm);
    const operator = `com.microsoft.Skip${norm.centred ? "" : "Simplified"}LayerNormalization`;
    const [normed, , , sum] = graph.nodeWithOutputs(4, operator, inputs, { epsilon: { float: norm.epsilon } });
    this.#values.set(norm, floats(normed!));
    return sum!;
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

const isResidualOf = (reader: Operation, operation: Operation) => "residual" in reader && reader.residual === operation;
