// The lowering for a model that stays on a device: stock operators that ONNX Runtime's CUDA provider implements.
// `cpp/runtime/device_model.cc` feeds these graphs, and docs/cuda.md describes them.

import { balanceOutput } from "../balance.js";
import type { Lowering } from "../lowering.js";
import { passesOf } from "../model.js";
import { inOrder } from "../operations.js";
import { ENCODER_GRAPH, RESULT, STEP_GRAPH } from "../stock/names.js";
import { growGraph } from "./attention.js";
import { Pass } from "./pass.js";
import { selectGraph } from "./select.js";
import { Storage } from "./storage.js";

export const deviceLowering: Lowering = {
  /** Raise it too when the addon feeds the graphs differently. */
  name: "device3",

  async generator({ shape, logits }, build) {
    const storage = new Storage(build);
    // What all logits share goes round the product in fp32, so that fp16 spends its bits on their differences.
    const model = { shape, logits: storage.type === "float16" ? balanceOutput(logits) : logits };
    const { encoder, step, crossAttentions } = passesOf(model);
    if (encoder.length > 0) {
      const pass = await Pass.of(encoder, storage);
      for (const reader of crossAttentions) pass.attention.keepMemory(reader, pass.value(reader.memory));
      await build.save(ENCODER_GRAPH, pass.graph);
    }
    const pass = await Pass.of(step, storage);
    pass.graph.output(RESULT, pass.value(model.logits));
    await build.save(STEP_GRAPH, pass.graph);
    await build.save("select", selectGraph(logits.width));
    await build.save("grow", growGraph(storage.type));
  },

  async encoder({ output }, build) {
    const pass = await Pass.of(inOrder([output], { memories: true }), new Storage(build));
    pass.graph.output(RESULT, pass.value(output));
    await build.save(ENCODER_GRAPH, pass.graph);
  },
};
