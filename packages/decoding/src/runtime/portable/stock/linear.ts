import type { Build } from "../../graphs/lowering.js";
import type { OnnxGraph } from "../../graphs/onnx.js";
import type { Activation, Linear } from "../../../models/operations.js";
import { inTurns, quantise } from "../../graphs/quantise.js";

/**
 * How int8 weights are stored. Both give the same sums. With VNNI signed ones are faster, but on x86
 * without it their products saturate.
 */
export type WeightBytes = "int8" | "uint8";

/** What an unsigned byte holds for zero. Inputs are always unsigned. */
const ZERO_POINT = 128;
/** Spreads a rounding error, at most 0.5 either way, over a byte. */
const FINE_STEP = 1 / 254;
/** Keeps a row of zeros from being divided by zero. */
const LEAST_RANGE = 1e-30;

export async function lowerLinear(
  graph: OnnxGraph,
  build: Build,
  weightBytes: WeightBytes,
  linear: Linear,
  { input, residual }: { readonly input: string; readonly residual?: string },
): Promise<string> {
  const bias = linear.bias && (await build.floats(graph, linear.bias));
  let y: string;
  if (build.precision === "int8" && linear.needs !== "float") {
    y = await integerProduct(graph, build, weightBytes, linear, input);
    if (bias) y = graph.node("Add", [y, bias]);
  } else {
    y = graph.node("Gemm", [input, await build.floats(graph, linear.weight), ...(bias ? [bias] : [])], { transB: 1 });
  }
  const [gate, gated] = linear.gated ? graph.split(y, [linear.width, linear.width]) : [y];
  y = linear.activation ? activate(graph, gate!, linear.activation) : gate!;
  if (gated) y = graph.node("Mul", [y, gated]);
  return residual ? graph.node("Add", [y, residual]) : y;
}

function activate(graph: OnnxGraph, x: string, activation: Activation): string {
  switch (activation) {
    case "relu":
      return graph.node("Relu", [x]);
    case "tanh":
      return graph.node("Tanh", [x]);
    case "gelu":
      return graph.node("Gelu", [x]);
    case "gelu-tanh":
      return graph.node("Gelu", [x], { approximate: "tanh" });
    case "gelu-sigmoid":
      return graph.node("com.microsoft.QuickGelu", [x], { alpha: { float: 1.702 } });
    case "silu":
      return graph.node("com.microsoft.QuickGelu", [x], { alpha: { float: 1 } });
  }
}

/** Each row has a scale of its own, so that its result does not depend on its neighbours. */
async function integerProduct(
  graph: OnnxGraph,
  build: Build,
  weightBytes: WeightBytes,
  linear: Linear,
  input: string,
): Promise<string> {
  const [outputs, inputs] = linear.weight.shape as [number, number];
  const { values, scales } = await quantise(linear.weight);
  const weightZero = weightBytes === "uint8" ? ZERO_POINT : 0;
  const weight = await build.values(graph, weightBytes, [inputs, outputs], await byInput(values, outputs, weightZero));
  const weightScales = await build.values(graph, "float32", [outputs], scales);
  const float = (value: number) => graph.constant("float32", value);
  const zero = graph.constant("uint8", ZERO_POINT);
  const round = (values: string, step: number) => graph.node("QuantizeLinear", [values, float(step), zero]);
  const operands = [weight, float(1), weightScales, zero, graph.constant(weightBytes, weightZero)];
  const multiply = (bytes: string) => graph.node("com.microsoft.MatMulIntegerToFloat", [bytes, ...operands]);

  const largest = graph.node("ReduceMax", [graph.node("Abs", [input]), graph.constant("int64", [1])]);
  const rowScales = graph.node("Mul", [graph.node("Max", [largest, float(LEAST_RANGE)]), float(1 / 127)]);
  const scaled = graph.node("Div", [input, rowScales]);
  const bytes = round(scaled, 1);
  if (linear.needs === "int8") return graph.node("Mul", [multiply(bytes), rowScales]);

  // What rounding loses goes through the same product as rows of its own, so the weights are still read once.
  const lost = graph.node("Sub", [scaled, graph.node("DequantizeLinear", [bytes, float(1), zero])]);
  const terms = [bytes, round(lost, FINE_STEP)].map((term) => graph.reshape(term, [1, -1, inputs]));
  const both = multiply(graph.node("Concat", terms, { axis: 0 }));
  const term = (index: number) => graph.node("Gather", [both, graph.constant("int64", index)]);
  return graph.node("Mul", [graph.node("Add", [term(0), graph.node("Mul", [term(1), float(FINE_STEP)])]), rowScales]);
}

/** From `[rows, columns]` to `[columns, rows]`, around `zero`. */
async function byInput(values: Int8Array, rows: number, zero: number): Promise<Uint8Array> {
  const columns = values.length / rows;
  const result = new Uint8Array(values.length);
  const transpose = (first: number, end: number) => {
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < end; row++) result[column * rows + row] = values[row * columns + column]! + zero;
    }
  };
  await inTurns(rows, columns, (from, to) => {
    // A few rows at a time: their stride is often a power of two, and more would evict each other from the cache.
    for (let first = from; first < to; first += 8) transpose(first, Math.min(first + 8, to));
  });
  return result;
}
