// The device's select graph and the addon's half of it, over logits that the test chooses.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { nativeModel, packQueries, unpackAnswers } from "@steerbeam/core-native";
import { onTestFinished } from "vitest";
import { DeviceGraph } from "../../../src/runtime/backends/cuda/graph.js";
import { moveGraph, resizeGraph } from "../../../src/runtime/backends/cuda/paged-attention.js";
import { selectGraph } from "../../../src/runtime/backends/cuda/select.js";
import { findLibrary } from "../../../src/runtime/onnxruntime.js";
import { chain, FP16 } from "../support.js";

/** A model whose logits after token `t` are row `t` of `table`. */
export async function tableModel(table: Float32Array, width: number) {
  const folder = mkdtempSync(join(tmpdir(), "steerbeam-device-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const step = new DeviceGraph();
  const weights = step.external("float32", [table.length / width, width], { offset: 0, length: table.byteLength });
  step.output("result", step.node("Gather", [weights, step.indices("tokens", "rows")]));
  for (const index of [0, 1]) {
    step.output(`updated.${index}`, step.node("Neg", [step.input(`table.${index}`, "float32", ["pages", 1, 64, 1])]));
  }
  writeFileSync(join(folder, "weights.bin"), table);
  for (const [name, graph] of Object.entries({
    step,
    select: selectGraph(width),
    "resize-float32": resizeGraph("float32"),
    move: moveGraph(["float32", "float32"]),
  })) {
    writeFileSync(join(folder, `${name}.onnx`), graph.encode(name));
  }

  const handle = nativeModel.createModel();
  onTestFinished(() => nativeModel.disposeModel(handle));
  await nativeModel.loadDeviceModel(handle, {
    ...{ library: findLibrary(), folder, cuda: FP16.device === "cuda", floats: true, width, threads: 1 },
    ...{ layers: 1, keyHeads: 1, headSize: 1, prompt: true, maxPositions: 100, profilePrefix: "" },
  });
  await nativeModel.openTrees(handle, Int32Array.of(0), Int32Array.of(0), Int32Array.of());
  return {
    handle,
    /** Each query comes with the row of the table that it is about. */
    async ask(queries) {
      const tokens = queries.map(([row]) => row);
      const rows = Int32Array.from(chain(0, tokens).flat());
      const packed = packQueries(queries.map(([, query], index) => [index, query]));
      return unpackAnswers(await nativeModel.step(handle, rows, Int32Array.from(tokens.keys()), packed));
    },
    bytesBack: () => nativeModel.stepReport(handle).bytesFromDevice,
  };
}
