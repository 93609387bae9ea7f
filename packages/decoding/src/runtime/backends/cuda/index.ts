// The backend for a model that stays on a device: stock operators that ONNX Runtime's CUDA provider implements. Where
// there is no GPU, the CPU provider runs the same graphs. `cpp/runtime/device_model.cc` feeds them.

import { nativeModel } from "@steerbeam/core-native";
import { copyGateInputs, passesOf } from "../../../models/model.js";
import { inOrder } from "../../../models/operations.js";
import { ENCODER_GRAPH, RESULT, STEP_GRAPH } from "../../graphs/names.js";
import type { Backend } from "../backend.js";
import { balanceOutput } from "./balance.js";
import { moveGraph, resizeGraph, tableTypes } from "./paged-attention.js";
import { Pass } from "./pass.js";
import { selectGraph } from "./select.js";
import { Storage } from "./storage.js";

export const cudaBackend: Backend = {
  /** Raise it too when the addon feeds the graphs differently. */
  name: "cuda2",
  onDevice: true,

  async generator(given, build) {
    const storage = new Storage(build);
    // What all logits share goes round the product in fp32, so that fp16 spends its bits on their differences.
    const logits = storage.type === "float16" ? balanceOutput(given.logits) : given.logits;
    const { encoder, step, crossAttentions } = passesOf({ ...given, logits });
    const copied = copyGateInputs(given);
    if (encoder.length > 0) {
      const pass = await Pass.of(encoder, storage);
      for (const reader of crossAttentions) pass.keep(reader);
      await build.save(ENCODER_GRAPH, pass.finish(copied.encoder));
    }
    // Balancing replaces the last norm, and a copy gate reads the original.
    const pass = await Pass.of([...new Set([...step, ...Object.values(copied.step)])], storage);
    await build.save(STEP_GRAPH, pass.finish({ [RESULT]: logits, ...copied.step }));
    await build.save("select", selectGraph(logits.width));
    const layers = step.filter((operation) => operation.kind === "tree-attention");
    const types = layers.flatMap(({ heads }) => tableTypes(storage, heads));
    await build.save("move", moveGraph(types));
    for (const type of new Set(types)) await build.save(`resize-${type}`, resizeGraph(type));
  },

  async encoder({ output }, build) {
    const pass = await Pass.of(inOrder([output], { memories: true }), new Storage(build));
    await build.save(ENCODER_GRAPH, pass.finish({ [RESULT]: output }));
  },

  load: (handle, { folder, facts }, common, { device, cacheLimit }) =>
    nativeModel.loadDeviceModel(handle, {
      ...common,
      folder,
      cacheLimit,
      floatKeys: "shape" in facts && facts.treeLayers[0]!.largeScores,
      cuda: device === "cuda",
      width: "shape" in facts ? facts.shape.vocabularySize : facts.width,
    }),
};
