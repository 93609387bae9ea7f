// The lowering to standard and com.microsoft operators, which any build of ONNX Runtime can run.

import { balanceOutput } from "../balance.js";
import type { Build, Lowering } from "../lowering.js";
import { copiedFrom, passesOf } from "../model.js";
import { OnnxGraph } from "../onnx/graph.js";
import { type Embed, groupOf, inOrder, type Norm, type Operation } from "../operations.js";
import { AttentionLowering } from "./attention.js";
import { lowerLinear, type WeightBytes } from "./linear.js";
import { COPY_OUTPUTS, ENCODER_GRAPH, NEW_KEY_VALUES, PICKED, RESULT, STEP_GRAPH } from "./names.js";

/** One graph, and the value that each operation became in it. */
class Pass {
  readonly graph = new OnnxGraph();
  readonly attention: AttentionLowering;
  readonly #build: Build;
  readonly #weightBytes: WeightBytes;
  readonly #values = new Map<Operation, string>();

  private constructor(build: Build, weightBytes: WeightBytes) {
    this.#weightBytes = weightBytes;
    this.#build = build;
    this.attention = new AttentionLowering(this.graph, build);
  }

  static async of(operations: readonly Operation[], build: Build, weightBytes: WeightBytes): Promise<Pass> {
    const pass = new Pass(build, weightBytes);
    for (const operation of operations) {
      pass.graph.group = groupOf(operation);
      pass.#values.set(operation, await pass.#lower(operation));
    }
    return pass;
  }

  value(operation: Operation): string {
    return this.#values.get(operation)!;
  }

  /** Makes outputs of `operations`, once no node is left to add. */
  expose(names: readonly string[], operations: readonly Operation[]): void {
    for (const [index, operation] of operations.entries()) this.graph.output(names[index]!, this.value(operation));
  }

  #lower(operation: Operation): Promise<string> | string {
    if (operation.kind === "embed") return this.#embed(operation);
    const { graph, attention } = this;
    const input = this.value(operation.input);
    switch (operation.kind) {
      case "linear": {
        const residual = operation.residual && this.value(operation.residual);
        return lowerLinear(graph, this.#build, this.#weightBytes, operation, { input, residual });
      }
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
        return graph.node("Gather", [input, graph.input(PICKED, "int32", ["pickedRows"])]);
    }
  }

  /** Tables stay in floats at any precision: they are mapped from the file, so only the rows in use take memory. */
  async #embed({ lookups }: Embed): Promise<string> {
    const { graph } = this;
    const terms: string[] = [];
    for (const { table, index, scale } of lookups) {
      const rows = graph.node("Gather", [
        await this.#build.floats(graph, table),
        graph.input(index, "int32", ["rows"]),
      ]);
      terms.push(scale === undefined ? rows : graph.node("Mul", [rows, graph.constant("float32", scale)]));
    }
    return terms.reduce((sum, term) => graph.node("Add", [sum, term]));
  }

  async #norm({ centred, epsilon, gain, bias }: Norm, input: string): Promise<string> {
    const inputs = [input, await this.#build.floats(this.graph, gain)];
    if (bias) inputs.push(await this.#build.floats(this.graph, bias));
    return this.graph.node(centred ? "LayerNormalization" : "RMSNormalization", inputs, {
      epsilon: { float: epsilon },
    });
  }
}

export const stockLowering = (weightBytes: WeightBytes = "int8"): Lowering => ({
  name: `stock4${weightBytes === "uint8" ? "unsigned" : ""}`,

  async generator({ shape, logits }, build) {
    const model = { shape, logits: build.precision === "int8" ? balanceOutput(logits) : logits };
    const { encoder, step, crossAttentions } = passesOf(model);
    const copied = copiedFrom({ shape, logits });
    if (encoder.length > 0) {
      const pass = await Pass.of(encoder, build, weightBytes);
      for (const reader of crossAttentions) pass.attention.exportMemory(reader, pass.value(reader.memory));
      pass.expose(COPY_OUTPUTS.encoder, copied.encoder);
      await build.save(ENCODER_GRAPH, pass.graph);
    }
    // Balancing replaces the last norm, and copying reads the original.
    const pass = await Pass.of([...new Set([...step, ...copied.step])], build, weightBytes);
    const { graph } = pass;
    graph.output(RESULT, pass.value(model.logits));
    graph.group = "attention";
    graph.output(NEW_KEY_VALUES, graph.node("Concat", pass.attention.newKeyValues, { axis: 1 }));
    pass.expose(COPY_OUTPUTS.step, copied.step);
    await build.save(STEP_GRAPH, graph);
  },

  async encoder({ output }, build) {
    const pass = await Pass.of(inOrder([output], { memories: true }), build, weightBytes);
    pass.graph.output(RESULT, pass.value(output));
    await build.save(ENCODER_GRAPH, pass.graph);
  },
});
