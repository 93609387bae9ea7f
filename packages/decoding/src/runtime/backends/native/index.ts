// The lowering to the addon's own operators, which only the bound runtime can run.

import type { Lowering } from "../../graphs/lowering.js";
import { copiedFrom, passesOf } from "../../../models/model.js";
import { inOrder, type Operation } from "../../../models/operations.js";
import { COPY_OUTPUTS, ENCODER_GRAPH, STEP_GRAPH } from "../../graphs/names.js";
import { Pass, type StoredMatrices } from "./pass.js";

export const boundLowering: Lowering = {
  /** Raise it too when the addon's packed matrices or its operators' attributes change. */
  name: "bound3",

  async generator(model, build) {
    const { step, crossAttentions } = passesOf(model);
    const treeAttentions = step.filter((operation) => operation.kind === "tree-attention");
    const trunk = model.shape.kind === "decoder-only";
    const layers = new Map<Operation, number>(
      [treeAttentions, crossAttentions].flatMap((list) => list.map((attention, layer) => [attention, layer] as const)),
    );
    const matrices: StoredMatrices = new Map();
    const copied = copiedFrom(model);

    // The step comes first, so that its weights lie in the file in the order in which it reads them.
    const stepPass = new Pass({ build, matrices, step: { layers, trunk } });
    const logits = await stepPass.lower(step);
    stepPass.expose(COPY_OUTPUTS.step, copied.step);
    await stepPass.save(STEP_GRAPH, logits);

    // A tree's context is the encoder's memories or, with no encoder, the decoder's own keys and values for the prompt.
    const contextPass = new Pass({ build, matrices });
    let kept: string | undefined;
    for (const [layer, reader] of (trunk ? treeAttentions : crossAttentions).entries()) {
      await contextPass.lower(
        inOrder([reader.kind === "cross-attention" ? reader.memory : reader.input], { memories: true }),
      );
      kept = await contextPass.keep(reader, layer, kept);
    }
    contextPass.expose(COPY_OUTPUTS.encoder, copied.encoder);
    await contextPass.save(ENCODER_GRAPH, kept!);
  },

  async encoder({ output }, build) {
    const pass = new Pass({ build, matrices: new Map() });
    await pass.save(ENCODER_GRAPH, await pass.lower(inOrder([output], { memories: true })));
  },
};
