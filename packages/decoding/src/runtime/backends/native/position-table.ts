// The layout of relative positions' keys and queries, which `PositionTables` in the addon reads.

import type { Heads } from "../../../models/operations.js";

const PANEL = 16;
const TILE = 64;

/** From `[positions, heads × size]` to `[heads, panels, size, 16]`, with the positions padded to whole tiles. */
export function packPositions(values: Float32Array, { count, size }: Pick<Heads, "count" | "size">): Float32Array {
  const positions = values.length / (count * size);
  const padded = Math.ceil(positions / TILE) * TILE;
  const packed = new Float32Array(count * padded * size);
  for (let position = 0, from = 0; position < positions; position++) {
    const lane = position % PANEL;
    for (let head = 0; head < count; head++) {
      const panel = (head * padded + position - lane) * size;
      for (let i = 0; i < size; i++) packed[panel + i * PANEL + lane] = values[from++]!;
    }
  }
  return packed;
}
