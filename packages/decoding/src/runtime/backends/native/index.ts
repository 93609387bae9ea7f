// The backend for the CPU: graphs of the addon's own operators, in int8, int4 or fp32.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { nativeModel } from "@steerbeam/core-native";
import { copyGateInputs, passesOf } from "../../../models/model.js";
import { inOrder, type Operation } from "../../../models/operations.js";
import { bitsFor } from "../../../models/precision.js";
import { graphPath } from "../../graphs/lowering.js";
import { ENCODER_GRAPH, STEP_GRAPH } from "../../graphs/names.js";
import { WEIGHTS_FILE } from "../../graphs/weight-file.js";
import type { Backend } from "../backend.js";
import { Pass, type StoredMatrices } from "./pass.js";

export const nativeBackend: Backend = {
  /** Raise it too when the addon's packed matrices or its operators' attributes change. */
  name: "native3",
  onDevice: false,

  async generator(model, build) {
    const { step, crossAttentions } = passesOf(model);
    const treeAttentions = step.filter((operation) => operation.kind === "tree-attention");
    const prompt = model.shape.kind === "decoder-only";
    const layers = new Map<Operation, number>(
      [treeAttentions, crossAttentions].flatMap((list) => list.map((attention, layer) => [attention, layer] as const)),
    );
    const matrices: StoredMatrices = new Map();
    const bitsOf = bitsFor(build.precision, model.logits);
    const copied = copyGateInputs(model);

    // The step comes first, so that its weights lie in the file in the order in which it reads them.
    const stepPass = new Pass({ build, matrices, bitsOf, step: { layers, prompt } });
    const logits = await stepPass.lower(step);
    await stepPass.save(STEP_GRAPH, logits, copied.step);

    // A tree's context is the encoder's memories or, with no encoder, the decoder's own keys and values for the prompt.
    const contextPass = new Pass({ build, matrices, bitsOf });
    let kept: string | undefined;
    for (const [layer, reader] of (prompt ? treeAttentions : crossAttentions).entries()) {
      await contextPass.lower(
        inOrder([reader.kind === "cross-attention" ? reader.memory : reader.input], { memories: true }),
      );
      kept = await contextPass.keep(reader, layer, kept);
    }
    await contextPass.save(ENCODER_GRAPH, kept!, copied.encoder);
  },

  async encoder({ output }, build) {
    const pass = new Pass({ build, matrices: new Map(), bitsOf: bitsFor(build.precision) });
    await pass.save(ENCODER_GRAPH, await pass.lower(inOrder([output], { memories: true })));
  },

  async load(handle, { folder, facts }, common) {
    await nativeModel.loadModel(handle, {
      ...common,
      weights: join(folder, WEIGHTS_FILE),
      sequenceGraph: await readFile(graphPath(folder, ENCODER_GRAPH)),
      stepGraph: "shape" in facts ? await readFile(graphPath(folder, STEP_GRAPH)) : new Uint8Array(),
    });
  },
};
