// Times the bound runtime's operators at BART-large's sizes, and prints a Markdown table.
//
//   npm run bench:operators -- [--threads N] [--time MS]
//
// STEERBEAM_ISA=avx2 chooses a slower instruction set.

import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { nativeModel } from "@steerbeam/core-native";
import { Bench } from "tinybench";
import { findLibrary } from "../../packages/decoding/dist/runtime/backends/cuda/check.js";
import { boundGraph } from "../../packages/decoding/dist/runtime/backends/native/pass.js";
import { WeightFile } from "../../packages/decoding/dist/runtime/graphs/weight-file.js";
import { describeMachine } from "../support/machine.mjs";
import { markdownTable } from "../support/table.mjs";

const { values: options } = parseArgs({
  options: {
    threads: { type: "string", default: `${availableParallelism()}` },
    time: { type: "string", default: "1000" },
  },
});

const [WIDTH, SOURCE, DEPTH] = [1024, 1024, 64];
/** Each graph is a chain of one operator. These many matrices, or layers of keys and values, outgrow a CPU's caches. */
const [MATRICES, LAYERS] = [192, 24];
const HEADS = {
  heads: 16,
  key_heads: 16,
  head_size: 64,
  scale: { float: 0.125 },
  key_column: 0,
  value_column: 0,
  bias_reach: 0,
};
const NONE = new Int32Array();

const range = (count) => Int32Array.from({ length: count }, (_, index) => index);
const noise = (count, scale) =>
  new Float32Array(count).map(() => scale * 2 * (Math.random() + Math.random() + Math.random() - 1.5));

const folder = mkdtempSync(join(tmpdir(), "steerbeam-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const weights = join(folder, "weights");
const file = await WeightFile.create(weights);
const table = (await file.append(noise(SOURCE * WIDTH, 1))).offset;
const packed = nativeModel.packMatrix(noise(WIDTH * WIDTH, WIDTH ** -0.5), WIDTH, WIDTH, new Float32Array());
const matrices = [];
while (matrices.length < MATRICES) matrices.push((await file.append(packed)).offset);
await file.close();

/** `link(value, first, index)` gives a node's operator, inputs and attributes. */
function chain(length, link) {
  const graph = boundGraph();
  const first = graph.node("steerbeam.Embed", ["tokens"], { table, count: SOURCE, width: WIDTH, scale: { float: 1 } });
  let value = first;
  for (let index = 0; index < length; index++) {
    const [operator, inputs, attributes] = link(value, first, index);
    value = graph.node(`steerbeam.${operator}`, inputs, attributes);
  }
  graph.output("result", value);
  return graph.encode("chain");
}

async function load(sequenceGraph, stepGraph = new Uint8Array()) {
  const handle = nativeModel.createModel();
  const cache = { layers: LAYERS, keyHeads: HEADS.heads, headSize: HEADS.head_size, trunk: false, maxPositions: DEPTH };
  const threads = Number(options.threads);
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

async function overSequence(rows, nodes, link) {
  const handle = await load(chain(nodes, link));
  const inputs = { tokens: range(rows), positions: NONE, types: NONE, shiftedTokens: NONE, picked: NONE };
  return { handle, rows, nodes, run: () => nativeModel.encode(handle, Int32Array.of(rows), inputs) };
}

/** The rows are siblings at the end of one path. */
async function overTree(rows, link) {
  const keep = chain(LAYERS, (previous, first, layer) => ["KeepContext", [first, previous], { ...HEADS, layer }]);
  const handle = await load(keep, chain(LAYERS, link));
  const step = (slots, parentOf) =>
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

const linear = (x, _, index) => [
  "Linear",
  [x],
  { matrix: matrices[index], outputs: WIDTH, inputs: WIDTH, wide: 0, activation: "none" },
];
const sequence = (x, first) => ["SequenceAttention", [x, first], { ...HEADS, causal: 0 }];
const context = (x, _, layer) => ["ContextAttention", [x], { ...HEADS, layer }];
const tree = (x, first, layer) => ["TreeAttention", [x, first], { ...HEADS, layer, trunk: 0 }];
const norm = (x) => [
  "Norm",
  [x],
  { width: WIDTH, gains: table, biased: 1, biases: table, centred: 1, epsilon: { float: 1e-5 } },
];

/** A name, the set-up, and one node's bytes of weights or K/V and its multiply-adds for each row. */
const CASES = [
  ...[1, 4, 40].map((rows) => [
    "Linear, 1,024 × 1,024",
    () => overSequence(rows, MATRICES, linear),
    WIDTH ** 2,
    WIDTH ** 2,
  ]),
  ["Linear, 1,024 × 1,024", () => overSequence(SOURCE, 48, linear), undefined, WIDTH ** 2],
  ["SequenceAttention", () => overSequence(SOURCE, 8, sequence), undefined, 2 * SOURCE * WIDTH],
  ...[4, 40].map((rows) => [
    "ContextAttention, 1,024 tokens",
    () => overTree(rows, context),
    4 * SOURCE * WIDTH,
    2 * SOURCE * WIDTH,
  ]),
  ...[4, 40].map((rows) => [
    `TreeAttention, depth ${DEPTH}`,
    () => overTree(rows, tree),
    4 * DEPTH * WIDTH,
    2 * DEPTH * WIDTH,
  ]),
  ["Norm", () => overSequence(SOURCE, 192, norm)],
];

const results = [];
for (const [name, setUp, bytes, multiplyAdds] of CASES) {
  const { handle, rows, nodes, run } = await setUp();
  const bench = new Bench({
    time: Number(options.time),
    iterations: 3,
    warmupIterations: 1,
    warmupTime: 0,
    throws: true,
  });
  const [{ result }] = await bench.add(name, run, { async: true }).run();
  await nativeModel.disposeModel(handle);
  const microseconds = (1000 * result.latency.p50) / nodes;
  const rate = (count) => (count ? (count / microseconds / 1000).toFixed(1) : "");
  results.push({
    operator: name,
    rows,
    "µs a node": microseconds.toFixed(0),
    "GB/s": rate(bytes),
    "G multiply-adds/s": rate(rows * multiplyAdds),
  });
}
console.log(`${describeMachine()}, ${options.threads} threads. Medians.\n\n${markdownTable(results)}`);
