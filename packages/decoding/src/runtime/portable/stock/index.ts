// The lowering to standard and com.microsoft operators, which any build of ONNX Runtime can run.

import { balanceOutput } from "../../backends/cuda/balance.js";
import type { Build, Lowering } from "../../graphs/lowering.js";
import { copiedFrom, passesOf } from "../../../models/model.js";
import { OnnxGraph } from "../../graphs/onnx.js";
import { inOrder } from "../../../models/operations.js";
import { AttentionLowering } from "./attention.js";
import { lowerLinear, type WeightBytes } from "./linear.js";
import { COPY_OUTPUTS, ENCODER_GRAPH, NEW_KEY_VALUES, RESULT, STEP_GRAPH } from "../../graphs/names.js";
import { Pass, type Target } from "../../backends/cuda/pass.js";

function newTarget(build: Build, weightBytes: WeightBytes) {
  const graph = new OnnxGraph();
  return {
    graph,
    indexType: "int32",
    rmsNorm: "RMSNormalization",
    attention: new AttentionLowering(graph, build),
    floats: (tensor) => build.floats(graph, tensor),
    // Tables stay in floats at any precision: they are mapped from the file, so only the rows in use take memory.
    async lookUp({ table, index, scale }) {
      const rows = graph.node("Gather", [await build.floats(graph, table), graph.input(index, "int32", ["rows"])]);
      return scale === undefined ? rows : graph.node("Mul", [rows, graph.constant("float32", scale)]);
    },
    linear: (operation, values) => lowerLinear(graph, build, weightBytes, operation, values),
  } satisfies Target;
}

export const stockLowering = (weightBytes: WeightBytes = "int8"): Lowering => ({
  name: `stock4${weightBytes === "uint8" ? "unsigned" : ""}`,

  async generator({ shape, logits }, build) {
    const model = { shape, logits: build.precision === "int8" ? balanceOutput(logits) : logits };
    const { encoder, step, crossAttentions } = passesOf(model);
    const copied = copiedFrom({ shape, logits });
    if (encoder.length > 0) {
      const target = newTarget(build, weightBytes);
      const pass = await Pass.of(encoder, target);
      for (const reader of crossAttentions) target.attention.exportMemory(reader, pass.value(reader.memory));
      pass.expose(COPY_OUTPUTS.encoder, copied.encoder);
      await build.save(ENCODER_GRAPH, target.graph);
    }
    const target = newTarget(build, weightBytes);
    // Balancing replaces the last norm, and copying reads the original.
    const pass = await Pass.of([...new Set([...step, ...copied.step])], target);
    const { graph } = target;
    graph.output(RESULT, pass.value(model.logits));
    graph.group = "attention";
    graph.output(NEW_KEY_VALUES, graph.node("Concat", target.attention.newKeyValues, { axis: 1 }));
    pass.expose(COPY_OUTPUTS.step, copied.step);
    await build.save(STEP_GRAPH, graph);
  },

  async encoder({ output }, build) {
    const target = newTarget(build, weightBytes);
    const pass = await Pass.of(inOrder([output], { memories: true }), target);
    target.graph.output(RESULT, pass.value(output));
    await build.save(ENCODER_GRAPH, target.graph);
  },
});
