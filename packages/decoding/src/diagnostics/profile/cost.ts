// The least that a step must read and compute. Norms, activations and softmax are small beside it, and left out.
import type { Heads } from "../../models/operations.js";
import type { GeneratorEngine } from "../../runtime/engine.js";

/** What one more of each adds to a step. */
export interface UnitCosts {
  /** Read once for the whole step. */
  readonly weightBytes: number;
  readonly keyValueBytes: { readonly contextToken: number; readonly slot: number };
  /** A row's weight products, and its attention to one token. */
  readonly operations: { readonly row: number; readonly contextToken: number; readonly ancestor: number };
}

/** In every layer and query head, a score and a weighted value, each a multiplication and an addition. */
const attention = (layers: readonly Heads[]): number =>
  layers.reduce((sum, { count, size }) => sum + 4 * count * size, 0);

export function unitCosts({ facts, valueBytes }: GeneratorEngine): UnitCosts {
  const { cost, keyValueWidth, treeLayers, crossLayers, shape } = facts;
  const { weightBytes, multiplyAdds } = cost.step;
  const prompt = shape.kind === "decoder-only";
  return {
    weightBytes,
    keyValueBytes: {
      contextToken: valueBytes * (prompt ? keyValueWidth.tree : keyValueWidth.cross),
      slot: valueBytes * keyValueWidth.tree,
    },
    operations: {
      row: 2 * multiplyAdds,
      contextToken: attention(prompt ? treeLayers : crossLayers),
      ancestor: attention(treeLayers),
    },
  };
}
