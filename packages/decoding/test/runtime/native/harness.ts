// Runs graphs of a few operators through the addon, on every instruction set.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { nativeModel, packQueries, unpackAnswers } from "@steerbeam/core-native";
import { onTestFinished } from "vitest";
import { nativeGraph } from "../../../src/runtime/backends/native/pass.js";
import { WeightFile } from "../../../src/runtime/graphs/weight-file.js";
import { findLibrary } from "../../../src/runtime/onnxruntime.js";

export const ints = (values) => Int32Array.from(values);
export const range = (count, first = 0) => Array.from({ length: count }, (_, i) => first + i);
export const flat = (rows) => Float32Array.from(rows.flat());

/** Seeded matrices of roughly normal values that floats hold exactly. */
export function randomMatrices(seed) {
  let state = seed;
  const uniform = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const normal = () => 2 * (uniform() + uniform() + uniform() - 1.5);
  return (rows, width, scale = 1) => range(rows).map(() => range(width).map(() => Math.fround(scale * normal())));
}

export function largestError(actual, expected) {
  const [left, right] = [actual.flat(), expected.flat()];
  if (left.length !== right.length) throw new Error(`${left.length} values, but ${right.length} expected`);
  return left.reduce((worst, value, i) => Math.max(worst, Math.abs(value - right[i])), 0);
}

/**
 * Each of `describers` gets `{ node, store, matrix, table }` and resolves to a graph's result: the sequence graph's, and
 * then the step's. `table(rows)` is a node whose value for token `t` is `rows[t]`. Gives a function that loads the model.
 */
export async function build(...describers) {
  const folder = mkdtempSync(join(tmpdir(), "steerbeam-operators-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const weights = join(folder, "weights");
  const file = await WeightFile.create(weights);
  const store = async (values) => (await file.append(Array.isArray(values) ? flat(values) : values)).offset;
  const matrix = async (rows, biases = [], bits = 8) => {
    const [outputs, inputs] = [rows.length, rows[0].length];
    return {
      outputs,
      inputs,
      bits,
      wide: 1,
      leaders: 0,
      matrix: await store(nativeModel.packMatrix(flat(rows), outputs, inputs, flat(biases), bits)),
    };
  };
  const graphs = [];
  for (const describe of describers) {
    const graph = nativeGraph();
    const node = (operator, inputs, attributes) => {
      const typed = (name, value) =>
        ["scale", "epsilon"].includes(name) ? { float: value } : typeof value === "boolean" ? Number(value) : value;
      const entries = Object.entries(attributes).map(([name, value]) => [name, typed(name, value)]);
      return graph.node(`steerbeam.${operator}`, inputs, Object.fromEntries(entries));
    };
    const table = async (rows) =>
      node("Embed", ["tokens"], { table: await store(rows), count: rows.length, width: rows[0].length, scale: 1 });
    graph.output("result", await describe({ node, store, matrix, table }));
    graphs.push(graph.encode("test"));
  }
  await file.close();

  return async (options = {}) => {
    const handle = nativeModel.createModel();
    onTestFinished(() => nativeModel.disposeModel(handle));
    await nativeModel.loadModel(handle, {
      library: findLibrary(),
      weights,
      sequenceGraph: graphs[0],
      stepGraph: graphs[1] ?? new Uint8Array(),
      layers: 0,
      keyHeads: 0,
      headSize: 0,
      prompt: false,
      maxPositions: 100,
      threads: 1,
      profilePrefix: "",
      ...options,
    });
    return {
      handle,
      /** A row of output for each token of each sequence. */
      async encode(...sequences) {
        const tokens = ints(sequences.flat());
        const lengths = ints(sequences.map((each) => each.length));
        const positions = ints(sequences.flatMap((each) => range(each.length)));
        const unread = { types: ints([]), shiftedTokens: ints([]), picked: ints([]) };
        const output = await nativeModel.encode(handle, lengths, { tokens, positions, ...unread });
        const width = output.length / tokens.length;
        return range(tokens.length).map((row) => [...output.subarray(row * width, (row + 1) * width)]);
      },
      open: (...contexts) =>
        nativeModel.openTrees(
          handle,
          ints(range(contexts.length)),
          ints(contexts.map((each) => each.length)),
          ints(contexts.flat()),
        ),
      /** The step graph's output for each `[tree, token, slot, parent]`. */
      async step(rows, width) {
        const queries = packQueries(rows.map((_, row) => [row, { count: 0, scored: range(width) }]));
        const answers = unpackAnswers(
          await nativeModel.step(handle, ints(rows.flat()), ints(range(rows.length)), queries),
        );
        return answers.map(({ scored }) => scored.map(({ score }) => score));
      },
    };
  };
}
