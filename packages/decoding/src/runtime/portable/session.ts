import { createRequire } from "node:module";
import { parse } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import type * as Ort from "onnxruntime-node";
import { OnnxGraph } from "../graphs/onnx.js";
import type { WeightBytes } from "./stock/linear.js";
import type { EngineOptions } from "../engine.js";
import { runtimePackage } from "../package.js";
import { unlessExiting } from "./exit-gate.js";

const { env, InferenceSession, Tensor }: typeof Ort = createRequire(import.meta.url)(runtimePackage().folder);
// Failures come back as exceptions. ONNX Runtime would print them as well.
env.logLevel = "fatal";
const FATAL = 4;

export type Feeds = Record<string, Ort.Tensor>;

export const integers = (values: Int32Array) => new Tensor("int32", values, [values.length]);
export const floats = (values: Float32Array, shape: readonly number[]) => new Tensor("float32", values, shape);

function createSession(model: string | Uint8Array, options: Ort.InferenceSession.SessionOptions) {
  // Its overloads take either, but not their union.
  return unlessExiting(() => InferenceSession.create(model as string, options));
}

export async function openSession(path: string, options: EngineOptions): Promise<Ort.InferenceSession> {
  const { device, threads, profilePrefix } = options;
  try {
    return await createSession(path, {
      executionProviders: [device],
      intraOpNumThreads: threads,
      interOpNumThreads: 1,
      // The graphs are written with fused operators already. Rewriting them would slow the load and rename nodes.
      graphOptimizationLevel: "disabled",
      // A pattern is kept for each set of shapes, and the shapes change with every step.
      enableMemPattern: false,
      logSeverityLevel: FATAL,
      ...(profilePrefix && { enableProfiling: true, profileFilePrefix: `${profilePrefix}-${parse(path).name}` }),
      // Threads spin between a run's nodes, but not between runs, when a search or another model needs the cores.
      extra: { session: { force_spinning_stop: "1" } },
    });
  } catch (cause) {
    throw new SteerbeamError(
      "GRAPH_NOT_LOADED",
      `ONNX Runtime could not load ${path}: ${(cause as Error).message}. Delete its folder to have it built again.`,
    );
  }
}

/** Signed weights, unless this CPU's kernel for them saturates. The largest product there is tells. */
export async function chooseWeightBytes(): Promise<WeightBytes> {
  const side = 16;
  const shape = [side, side];
  const graph = new OnnxGraph();
  const product = graph.node("MatMulInteger", [graph.input("x", "uint8", shape), graph.input("w", "int8", shape)]);
  graph.output("y", product, "int32");
  const session = await createSession(graph.encode("probe"), { intraOpNumThreads: 1 });
  const { y } = await run(session, {
    x: new Tensor(new Uint8Array(side * side).fill(255), shape),
    w: new Tensor(new Int8Array(side * side).fill(127), shape),
  });
  await session.release();
  return y!.data[0] === side * 255 * 127 ? "int8" : "uint8";
}

/** Runs with those of `feeds` that the graph declares, and fetches all its outputs but the `unwanted`. */
export function run(session: Ort.InferenceSession, feeds: Feeds, unwanted: readonly string[] = []): Promise<Feeds> {
  const declared = Object.fromEntries(session.inputNames.map((name) => [name, feeds[name]!]));
  const wanted = session.outputNames.filter((name) => !unwanted.includes(name));
  return unlessExiting(() => session.run(declared, wanted)) as Promise<Feeds>;
}
