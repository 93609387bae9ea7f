// Times the native backend's operators at BART-large's sizes, and prints a Markdown table.
//
//   npm run bench:operators -- [--threads N] [--time MS]
//
// STEERBEAM_ISA=avx2 chooses a slower instruction set.

import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type ModelHandle, nativeModel } from "@steerbeam/core-native";
import { findLibrary, nativeGraph, WeightFile } from "@steerbeam/decoding/internal";
import { numberFlag, withDefault } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { markdownTable, type TableRow } from "../../tools/support/table.ts";
import { medianMicroseconds } from "./timing.ts";

type Attributes = Record<string, number | string | { float: number }>;

/** Describes a node of a chain, from the value before it and the chain's first. */
type Link = (value: string, first: string, index: number) => [operator: string, inputs: string[], Attributes];

interface LoadedChain {
  readonly handle: ModelHandle;
  readonly rows: number;
  readonly nodes: number;
  run(): Promise<unknown>;
}

interface Case {
  readonly name: string;
  setUp(): Promise<LoadedChain>;
  /** Of the weights or K/V that one node reads. */
  readonly bytes?: number;
  /** Of one node, for each row. */
  readonly multiplyAdds?: number;
}

const { values: flags } = parseArgs({
  options: { threads: withDefault(availableParallelism()), time: withDefault(1000) },
});
const [threads, time] = [numberFlag("threads", flags.threads), numberFlag("time", flags.time)];

const [WIDTH, SOURCE, DEPTH] = [1024, 1024, 64];
/** Each graph is a chain of one operator. This many matrices, or layers of keys and values, outgrow a CPU's caches. */
const [MATRICES, LAYERS] = [192, 24];
const HEADS = {
  heads: 16,
  key_heads: 16,
  head_size: 64,
  scale: { float: 0.125 },
  key_column: 0,
  value_column: 0,
  bias_reach: 0,
  window: 0,
};
const NONE = new Int32Array();

const range = (count: number) => Int32Array.from({ length: count }, (_, index) => index);
const noise = (count: number, scale: number) =>
  new Float32Array(count).map(() => scale * 2 * (Math.random() + Math.random() + Math.random() - 1.5));

const folder = mkdtempSync(join(tmpdir(), "steerbeam-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const weights = join(folder, "weights");
const file = await WeightFile.create(weights);
const table = (await file.append(noise(SOURCE * WIDTH, 1))).offset;
const packed = nativeModel.packMatrix(noise(WIDTH * WIDTH, WIDTH ** -0.5), WIDTH, WIDTH, new Float32Array(), 8);
const matrices: number[] = [];
while (matrices.length < MATRICES) matrices.push((await file.append(packed)).offset);
await file.close();

function chain(length: number, link: Link): Uint8Array {
  const graph = nativeGraph();
  const first = graph.node("steerbeam.Embed", ["tokens"], { table, count: SOURCE, width: WIDTH, scale: { float: 1 } });
  let value = first;
  for (let index = 0; index < length; index++) {
    const [operator, inputs, attributes] = link(value, first, index);
    value = graph.node(`steerbeam.${operator}`, inputs, attributes);
  }
  graph.output("result", value);
  return graph.encode("chain");
}

async function load(sequenceGraph: Uint8Array, stepGraph: Uint8Array = new Uint8Array()): Promise<ModelHandle> {
  const handle = nativeModel.createModel();
  const cache = {
    layers: LAYERS,
    keyHeads: HEADS.heads,
    headSize: HEADS.head_size,
    prompt: false,
    floats: false,
    maxPositions: DEPTH,
  };
  await nativeModel.loadModel(handle, {
    library: findLibrary(),
    weights,
    sequenceGraph,
    stepGraph,
    ...cache,
    threads,
    profilePrefix: "",
  });
  return handle;
}

async function overSequence(rows: number, nodes: number, link: Link): Promise<LoadedChain> {
  const handle = await load(chain(nodes, link));
  const inputs = { tokens: range(rows), positions: NONE, types: NONE, shiftedTokens: NONE, picked: NONE };
  return { handle, rows, nodes, run: () => nativeModel.encode(handle, Int32Array.of(rows), inputs) };
}

/** The rows are siblings at the end of one path. */
async function overTree(rows: number, link: Link): Promise<LoadedChain> {
  const keep = chain(LAYERS, (previous, first, layer) => ["KeepContext", [first, previous], { ...HEADS, layer }]);
  const handle = await load(keep, chain(LAYERS, link));
  const step = (slots: Int32Array, parentOf: (slot: number) => number) =>
    nativeModel.step(
      handle,
      Int32Array.from([...slots].flatMap((slot) => [0, slot, slot, parentOf(slot)])),
      NONE,
      new Float64Array(),
    );
  await nativeModel.openTrees(handle, Int32Array.of(0), Int32Array.of(SOURCE), range(SOURCE));
  await step(range(DEPTH - 1), (slot) => slot - 1);
  return {
    handle,
    rows,
    nodes: LAYERS,
    run: () =>
      step(
        range(rows).map((row) => DEPTH + row),
        () => DEPTH - 2,
      ),
  };
}

const linear: Link = (x, _, index) => [
  "Linear",
  [x],
  { matrix: matrices[index]!, outputs: WIDTH, inputs: WIDTH, bits: 8, leaders: 0, wide: 0, activation: "none" },
];
const sequence: Link = (x, first) => ["SequenceAttention", [x, first], { ...HEADS, causal: 0 }];
const context: Link = (x, _, layer) => ["ContextAttention", [x], { ...HEADS, layer }];
const tree: Link = (x, first, layer) => ["TreeAttention", [x, first], { ...HEADS, layer, prompt: 0 }];
const norm: Link = (x) => [
  "Norm",
  [x],
  { width: WIDTH, gains: table, biased: 1, biases: table, centred: 1, epsilon: { float: 1e-5 } },
];

const LINEAR = { name: "Linear, 1,024 × 1,024", multiplyAdds: WIDTH ** 2 };
const attention = (name: string, link: Link, tokens: number): Case[] =>
  [4, 40].map((rows) => ({
    name,
    setUp: () => overTree(rows, link),
    bytes: 4 * tokens * WIDTH,
    multiplyAdds: 2 * tokens * WIDTH,
  }));

const CASES: Case[] = [
  ...[1, 4, 40].map((rows) => ({ ...LINEAR, setUp: () => overSequence(rows, MATRICES, linear), bytes: WIDTH ** 2 })),
  { ...LINEAR, setUp: () => overSequence(SOURCE, 48, linear) },
  { name: "SequenceAttention", setUp: () => overSequence(SOURCE, 8, sequence), multiplyAdds: 2 * SOURCE * WIDTH },
  ...attention("ContextAttention, 1,024 tokens", context, SOURCE),
  ...attention(`TreeAttention, depth ${DEPTH}`, tree, DEPTH),
  { name: "Norm", setUp: () => overSequence(SOURCE, 192, norm) },
];

const results: TableRow[] = [];
for (const { name, setUp, bytes = 0, multiplyAdds = 0 } of CASES) {
  const { handle, rows, nodes, run } = await setUp();
  const options = { time, iterations: 3, warmupIterations: 1, warmupTime: 0 };
  const [median] = await medianMicroseconds({ [name]: async () => await run() }, options);
  await nativeModel.disposeModel(handle);
  const microseconds = median! / nodes;
  const rate = (count: number) => (count > 0 ? (count / microseconds / 1000).toFixed(1) : "");
  results.push({
    operator: name,
    rows,
    "µs a node": microseconds.toFixed(0),
    "GB/s": rate(bytes),
    "G multiply-adds/s": rate(rows * multiplyAdds),
  });
}
console.log(`${describeMachine()}, ${threads} threads. Medians.\n\n${markdownTable(results)}`);
