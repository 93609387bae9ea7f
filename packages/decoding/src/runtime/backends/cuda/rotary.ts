import type { Rotary } from "../../../models/operations.js";
import type { DeviceGraph } from "./graph.js";

/** Turns each of a row's `count` heads by the row's position. The result is `[rows, count, size]`, or `value` with no `rotary`. */
export function rotate(
  graph: DeviceGraph,
  value: string,
  rotary: Rotary | undefined,
  count: number,
  size: number,
): string {
  if (!rotary) return value;
  const frequencies = [...rotary.frequencies];
  const [pairs, still] = [frequencies.length, size - 2 * frequencies.length];
  const [cosines, sines] = graph.once(rotary, () => {
    const positions = graph.reshape(graph.toFloats(graph.indices("positions", "rows")), [-1, 1, 1]);
    // The first of a pair turns against the second, so its angle is negated.
    const signed = [...frequencies.map((each) => -each), ...frequencies, ...Array(still).fill(0)];
    const angles = graph.node("Mul", [positions, graph.constant("float32", signed)]);
    const gains = graph.constant("float32", [...Array(2 * pairs).fill(rotary.gain), ...Array(still).fill(1)]);
    return ["Cos", "Sin"].map((operator) => graph.node("Mul", [graph.node(operator, [angles]), gains]));
  });
  const heads = graph.reshape(value, [0, count, size]);
  const [first, second, ...rest] = graph.split(heads, [pairs, pairs, still].filter(Boolean));
  const swapped = graph.node("Concat", [second!, first!, ...rest], { axis: -1 });
  return graph.node("Add", [graph.node("Mul", [heads, cosines!]), graph.node("Mul", [swapped, sines!])]);
}
