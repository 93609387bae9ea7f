// The lowering for a model that stays on a device: stock operators that ONNX Runtime's CUDA provider implements.
// `cpp/runtime/device_model.cc` feeds these graphs, and docs/cuda.md describes them.

import { balanceOutput } from "./balance.js";
import type { Lowering } from "../../graphs/lowering.js";
import { passesOf } from "../../../models/model.js";
import { inOrder } from "../../../models/operations.js";
import { ENCODER_GRAPH, RESULT, STEP_GRAPH } from "../../graphs/names.js";
import { Pass } from "./pass.js";
import { growGraph } from "./attention.js";
import { selectGraph } from "./select.js";
import { Storage } from "./storage.js";
import { newTarget } from "./target.js";

export const deviceLowering: Lowering = {
  /** Raise it too when the addon feeds the graphs differently. */
  name: "device3",

  async generator({ shape, logits }, build) {
    const storage = new Storage(build);
    // What all logits share goes round the product in fp32, so that fp16 spends its bits on their differences.
    const model = { shape, logits: storage.type === "float16" ? balanceOutput(logits) : logits };
    const { encoder, step, crossAttentions } = passesOf(model);
    if (encoder.length > 0) {
      const target = newTarget(storage);
      const pass = await Pass.of(encoder, target);
      for (const reader of crossAttentions) target.attention.keepMemory(reader, pass.value(reader.memory));
      await build.save(ENCODER_GRAPH, target.graph);
    }
    const target = newTarget(storage);
    const pass = await Pass.of(step, target);
    target.graph.output(RESULT, pass.value(model.logits));
    await build.save(STEP_GRAPH, target.graph);
    await build.save("select", selectGraph(logits.width));
    await build.save("grow", growGraph(storage.type));
  },

  async encoder({ output }, build) {
    const target = newTarget(new Storage(build));
    const pass = await Pass.of(inOrder([output], { memories: true }), target);
    target.graph.output(RESULT, pass.value(output));
    await build.save(ENCODER_GRAPH, target.graph);
  },
};
