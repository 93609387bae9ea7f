// The walk over a model's operations that both lowerings to stock operators take: the portable one, and the device's.

import type { OnnxGraph } from "../../graphs/onnx.js";
import {
  type Attention,
  type CrossAttention,
  type Embed,
  groupOf,
  type Linear,
  type Norm,
  type Operation,
  type TreeAttention,
} from "../../../models/operations.js";
import type { Tensor } from "../../../models/tensor.js";
import { PICKED } from "../../graphs/names.js";

type Value = Promise<string> | string;

/** What differs between those lowerings. Each method adds to `graph`, and gives the name of its result. */
export interface Target {
  readonly graph: OnnxGraph;
  readonly indexType: "int32" | "int64";
  /** The operator, which goes by another name in older sets. */
  readonly rmsNorm: string;
  readonly attention: {
    overText(operation: Attention, input: string): Value;
    overTree(operation: TreeAttention, input: string): Value;
    overMemory(operation: CrossAttention, queries: string, memory: string): Value;
    overSource(operation: CrossAttention, queries: string): Value;
  };
  floats(tensor: Tensor): Value;
  lookUp(lookup: Embed["lookups"][number]): Value;
  linear(operation: Linear, values: { readonly input: string; readonly residual?: string }): Value;
}

/** The value that each operation became in one graph. */
export class Pass {
  readonly #values = new Map<Operation, string>();

  private constructor(private readonly target: Target) {}

  /** `operations` come after their inputs. */
  static async of(operations: readonly Operation[], target: Target): Promise<Pass> {
    const pass = new Pass(target);
    for (const operation of operations) {
      target.graph.group = groupOf(operation);
      pass.#values.set(operation, await pass.#lower(operation));
    }
    return pass;
  }

  value(operation: Operation): string {
    return this.#values.get(operation)!;
  }

  /** Makes outputs of `operations`, once no node is left to add. */
  expose(names: readonly string[], operations: readonly Operation[]): void {
    const { graph } = this.target;
    for (const [index, operation] of operations.entries()) graph.output(names[index]!, this.value(operation));
  }

  #lower(operation: Operation): Value {
    if (operation.kind === "embed") return this.#embed(operation);
    const { graph, attention, indexType } = this.target;
    const input = this.value(operation.input);
    switch (operation.kind) {
      case "linear":
        return this.target.linear(operation, { input, residual: operation.residual && this.value(operation.residual) });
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
        return graph.node("Gather", [input, graph.input(PICKED, indexType, ["pickedRows"])]);
    }
  }

  async #embed({ lookups }: Embed): Promise<string> {
    const terms: string[] = [];
    for (const lookup of lookups) terms.push(await this.target.lookUp(lookup));
    return terms.reduce((sum, term) => this.target.graph.node("Add", [sum, term]));
  }

  async #norm({ centred, epsilon, gain, bias }: Norm, input: string): Promise<string> {
    const { target } = this;
    const inputs = [input, await target.floats(gain)];
    if (bias) inputs.push(await target.floats(bias));
    return target.graph.node(centred ? "LayerNormalization" : target.rmsNorm, inputs, { epsilon: { float: epsilon } });
  }
}
