import type { Activation, Linear } from "../../../models/operations.js";
import type { Target } from "./pass.js";
import { AttentionLowering } from "./attention.js";
import { DeviceGraph } from "./graph.js";
import type { Storage } from "./storage.js";

const ACTIVATIONS = {
  relu: ["Relu"],
  tanh: ["Tanh"],
  gelu: ["com.microsoft.Gelu"],
  "gelu-tanh": ["com.microsoft.FastGelu"],
  "gelu-sigmoid": ["com.microsoft.QuickGelu", 1.702],
  silu: ["com.microsoft.QuickGelu", 1],
} as const satisfies Record<Activation, readonly [operator: string, alpha?: number]>;

async function lowerLinear(graph: DeviceGraph, storage: Storage, linear: Linear, input: string): Promise<string> {
  const type = linear.needs === "float" || linear.large ? "float32" : storage.type;
  const weight = await storage.tensor(graph, linear.weight, type);
  let y = graph.widen(graph.product("Gemm", input, weight, type, { transB: 1 }), type);
  if (linear.bias) y = graph.node("Add", [y, await storage.tensor(graph, linear.bias)]);
  const [gate, gated] = linear.gated ? graph.split(y, [linear.width, linear.width]) : [y];
  y = gate!;
  if (linear.activation) {
    const [operator, alpha] = ACTIVATIONS[linear.activation];
    y = graph.node(operator, [y], alpha === undefined ? {} : { alpha: { float: alpha } });
  }
  return gated ? graph.node("Mul", [y, gated]) : y;
}

/** An empty graph for a device. The rows of all inputs lie together in it, with no padding. */
export function newTarget(storage: Storage) {
  const graph = new DeviceGraph();
  const { type } = storage;
  return {
    graph,
    indexType: "int64",
    rmsNorm: "SimplifiedLayerNormalization",
    attention: new AttentionLowering(graph, storage),
    floats: (tensor) => storage.tensor(graph, tensor),
    async lookUp({ table, index, scale }) {
      const rows = graph.node("Gather", [await storage.tensor(graph, table, type), graph.indices(index, "rows")]);
      return graph.times(graph.widen(rows, type), scale);
    },
    async linear(operation, { input, residual }) {
      const y = await lowerLinear(graph, storage, operation, input);
      return residual ? graph.node("Add", [y, residual]) : y;
    },
  } satisfies Target;
}
