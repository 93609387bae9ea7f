// The least that a step must read and compute. Norms, activations and softmax are small beside it, and left out.
import type { Heads } from "../graph/operations.js";
import type { GeneratorEngine } from "../runtime/engine.js";
import type { StepEvent } from "./events.js";

/** One input's part in a step. */
export interface Share {
  readonly rows: number;
  readonly contextTokens: number;
  readonly slots: number;
  /** Generated tokens that the rows attend to, summed over the rows. */
  readonly attended: number;
}

/** Multiply-adds for a row to attend to a token in every layer: a score and a weighted value, for each query head. */
const attentionCost = (layers: readonly Heads[]): number =>
  layers.reduce((sum, { count, size }) => sum + 2 * count * size, 0);

export function stepCost(
  { facts, runtime }: Pick<GeneratorEngine, "facts" | "runtime">,
  shares: readonly Share[],
): Pick<StepEvent, "weightBytes" | "keyValueBytes" | "operations"> {
  const { cost, keyValueWidth, treeLayers, crossLayers, shape } = facts;
  const prompt = shape.kind === "decoder-only";
  const contextWidth = prompt ? keyValueWidth.tree : keyValueWidth.cross;
  const [treeCost, contextCost] = [attentionCost(treeLayers), attentionCost(prompt ? treeLayers : crossLayers)];
  let values = 0;
  let multiplyAdds = 0;
  for (const { rows, contextTokens, slots, attended } of shares) {
    values += contextTokens * contextWidth + slots * keyValueWidth.tree;
    multiplyAdds += rows * (cost.step.multiplyAdds + contextTokens * contextCost) + attended * treeCost;
  }
  // The portable runtime makes a run for each input, and keeps K/V as floats.
  const [passes, valueBytes] = runtime === "bound" ? [1, 2] : [shares.length, 4];
  return {
    weightBytes: passes * cost.step.weightBytes,
    keyValueBytes: values * valueBytes,
    operations: 2 * multiplyAdds,
  };
}
