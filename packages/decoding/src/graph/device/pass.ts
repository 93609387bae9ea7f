import { type Activation, type Embed, groupOf, type Linear, type Norm, type Operation } from "../operations.js";
import { PICKED } from "../stock/names.js";
import { AttentionLowering } from "./attention.js";
import { DeviceGraph } from "./graph.js";
import type { Storage } from "./storage.js";

const ACTIVATIONS = {
  relu: ["Relu"],
  tanh: ["Tanh"],
  gelu: ["com.microsoft.Gelu"],
  "gelu-tanh": ["com.microsoft.FastGelu"],
  "gelu-sigmoid": ["com.microsoft.QuickGelu", 1.702],
  silu: ["com.microsoft.QuickGelu", 1],
} as const satisfies Record<Activation, readonly [operator: string, alpha?: number]>;

/** One graph, and the value that each operation became in it. The rows of all inputs lie together, with no padding. */
export class Pass {
  readonly graph = new DeviceGraph();
  readonly attention: AttentionLowering;
  readonly #storage: Storage;
  readonly #values = new Map<Operation, string>();

  private constructor(storage: Storage) {
    this.#storage = storage;
    this.attention = new AttentionLowering(this.graph, storage);
  }

  static async of(operations: readonly Operation[], storage: Storage): Promise<Pass> {
    const pass = new Pass(storage);
    for (const operation of operations) {
      pass.graph.group = groupOf(operation);
      pass.#values.set(operation, await pass.#lower(operation));
    }
    return pass;
  }

  value(operation: Operation): string {
    return this.#values.get(operation)!;
  }

  #lower(operation: Operation): Promise<string> | string {
    if (operation.kind === "embed") return this.#embed(operation);
    const { graph, attention } = this;
    const input = this.value(operation.input);
    switch (operation.kind) {
      case "linear":
        return this.#linear(operation, input);
      case "norm":
        return this.#norm(operation, input);
      case "attention":
        return attention.overText(operation, input);
      case "tree-attention":
        return attention.overTree(operation, input);
      case "cross-attention":
        return this.#values.has(operation.memory)
          ? attention.overMemory(operation, input, this.value(operation.memory))
          : attention.overSource(operation, input);
      case "pick":
        return graph.node("Gather", [input, graph.indices(PICKED, "pickedRows")]);
    }
  }

  async #embed({ lookups }: Embed): Promise<string> {
    const { graph } = this;
    const { type } = this.#storage;
    const terms: string[] = [];
    for (const { table, index, scale } of lookups) {
      const rows = graph.node("Gather", [await this.#storage.tensor(graph, table, type), graph.indices(index, "rows")]);
      terms.push(graph.times(graph.widen(rows, type), scale));
    }
    return terms.reduce((sum, term) => graph.node("Add", [sum, term]));
  }

  async #norm({ centred, epsilon, gain, bias }: Norm, input: string): Promise<string> {
    const { graph } = this;
    const inputs = [input, await this.#storage.tensor(graph, gain)];
    if (bias) inputs.push(await this.#storage.tensor(graph, bias));
    const operator = centred ? "LayerNormalization" : "SimplifiedLayerNormalization";
    return graph.node(operator, inputs, { epsilon: { float: epsilon } });
  }

  async #linear(linear: Linear, input: string): Promise<string> {
    const { graph } = this;
    const type = linear.needs === "float" || linear.large ? "float32" : this.#storage.type;
    const weight = await this.#storage.tensor(graph, linear.weight, type);
    let y = graph.widen(graph.product("Gemm", input, weight, type, { transB: 1 }), type);
    if (linear.bias) y = graph.node("Add", [y, await this.#storage.tensor(graph, linear.bias)]);
    const [gate, gated] = linear.gated ? graph.split(y, [linear.width, linear.width]) : [y];
    y = gate!;
    if (linear.activation) {
      const [operator, alpha] = ACTIVATIONS[linear.activation];
      y = graph.node(operator, [y], alpha === undefined ? {} : { alpha: { float: alpha } });
    }
    if (gated) y = graph.node("Mul", [y, gated]);
    return linear.residual ? graph.node("Add", [y, this.value(linear.residual)]) : y;
  }
}
