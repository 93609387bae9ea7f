import type { Rotary } from "../../../models/operations.js";
import type { DeviceGraph } from "./graph.js";

/** Turns each of a row's `count` heads, which are floats, by the row's position. */
export function rotate(graph: DeviceGraph, value: string, rotary: Rotary, count: number, size: number): string {
  const { frequencies, gain } = rotary;
  const [cosines, sines] = graph.once(rotary, () => {
    const positions = graph.reshape(graph.toFloats(graph.indices("positions", "rows")), [-1, 1]);
    const angles = graph.node("Mul", [positions, graph.constant("float32", [...frequencies])]);
    return ["Cos", "Sin"].map((operator) => graph.times(graph.node(operator, [angles]), gain));
  });
  // As one sequence from position 0, row `i` takes row `i` of the cosines and sines.
  const inputs = [graph.reshape(value, [1, -1, count * size]), graph.constant("int64", [0]), cosines!, sines!];
  const turned = graph.node("com.microsoft.RotaryEmbedding", inputs, {
    num_heads: count,
    rotary_embedding_dim: 2 * frequencies.length,
  });
  return graph.reshape(turned, [-1, count * size]);
}
