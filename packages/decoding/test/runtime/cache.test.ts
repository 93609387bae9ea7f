import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, it, vi } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { nativeBackend } from "../../src/runtime/backends/native/index.js";
import { generatorBuilder } from "../../src/runtime/graphs/build.js";
import { cacheFolder, listCache, removeCacheEntry } from "../../src/runtime/graphs/cache.js";
import { FP32, INT8, loaderScript, modelFolder, useScratch } from "./support.js";

const scratch = useScratch();
beforeEach(() => void vi.stubEnv("STEERBEAM_CACHE", scratch.folder()));

/** `reports` is empty if nothing had to be built. */
async function build(folder: string, options = {}) {
  const reports = [];
  const all = { ...FP32, onProgress: (progress) => reports.push(progress), ...options };
  return { ...(await generatorBuilder(await resolveCheckpoint(folder), nativeBackend, all)()), reports };
}

function start(script: string) {
  const child = spawn(process.execPath, ["--input-type=module", "--eval", script], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  let output = "";
  child.stdout.on("data", (data) => (output += data));
  return once(child, "close").then(([status, signal]) => ({ status, signal, output }));
}

it("builds once for each precision, and again when the weights change", async () => {
  const folder = scratch.copyOf("t5");
  const first = await build(folder);
  expect(first.reports.map(({ done }) => done)).toEqual(first.reports.map((_, index) => index + 1));
  expect(first.reports.at(-1)).toEqual({ stage: "build", name: folder, done: 47, total: 47 });
  expect(first.facts.shape.maxPositions).toBe(Infinity);
  expect(await build(folder)).toEqual({ ...first, reports: [] });
  expect((await build(folder, INT8)).folder).not.toBe(first.folder);

  const path = join(folder, "model.safetensors");
  writeFileSync(path, readFileSync(path).fill(0, statSync(path).size - 4));
  expect((await build(folder)).folder).not.toBe(first.folder);
});

it("records the weights' bytes and multiply-adds, and the width of keys and values", async () => {
  const { facts } = await build(modelFolder("bart"));
  // Width 16, feed-forward 32, 2 layers a side, 384 tokens. The encoder also makes the decoder's cross keys and values.
  const encoder = 2 * (4 * 16 * 16 + 2 * 16 * 32) + 2 * 2 * 16 * 16;
  const step = 2 * (6 * 16 * 16 + 2 * 16 * 32) + 384 * 16;
  expect(facts.cost).toEqual({
    encoder: { multiplyAdds: encoder, weightBytes: 4 * encoder },
    step: { multiplyAdds: step, weightBytes: 4 * step },
  });
  expect(facts.keyValueWidth).toEqual({ tree: 64, cross: 64 });
  expect((await build(modelFolder("bart"), INT8)).facts.cost.encoder.weightBytes).toBe(encoder);
});

it.each(["weights.bin", "step.onnx", "manifest.json"])("repairs a cut-off or missing %s", async (name) => {
  const path = join((await build(modelFolder("gpt2"))).folder, name);
  const whole = readFileSync(path);
  for (const damage of [() => truncateSync(path, whole.length >> 1), () => rmSync(path)]) {
    damage();
    await build(modelFolder("gpt2"));
    expect(readFileSync(path).equals(whole)).toBe(true);
  }
});

it("leaves nothing after an abort", async () => {
  const controller = new AbortController();
  const onProgress = ({ done }) => done === 5 && controller.abort(new Error("enough"));
  await expect(build(modelFolder("gpt2"), { signal: controller.signal, onProgress })).rejects.toThrow("enough");
  expect(readdirSync(cacheFolder())).toEqual([]);
});

it("recovers from a killed build, and builds once for two processes", async () => {
  const killed = await start(loaderScript("gpt2", '({ done }) => done === 5 && process.kill(process.pid, "SIGKILL")'));
  expect(killed.signal).toBe("SIGKILL");
  expect(await listCache()).toMatchObject([{ model: undefined }]);

  const script = loaderScript("gpt2", '({ done }) => done === 1 && console.log("building")');
  const runs = await Promise.all([start(script), start(script)]);
  // Neither disposes of its engine: an idle one must let the process end.
  expect(runs.map(({ status }) => status)).toEqual([0, 0]);
  expect(runs.map(({ output }) => output).join("")).toBe("building\n");
  expect(readdirSync(cacheFolder())).toHaveLength(1);
});

it("lists entries with their sizes, and removes them", async () => {
  expect(await listCache()).toEqual([]);
  const { folder } = await build(modelFolder("gpt2"), INT8);
  writeFileSync(join(cacheFolder(), "notes.txt"), "not an entry");
  const bytes = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  const entries = await listCache();
  expect(entries).toMatchObject([{ model: modelFolder("gpt2"), precision: "int8", folder, bytes }]);
  await removeCacheEntry(entries[0]);
  expect(readdirSync(cacheFolder())).toEqual(["notes.txt"]);
});

it("names a cache that cannot be written", async () => {
  const file = join(scratch.folder(), "file");
  writeFileSync(file, "");
  vi.stubEnv("STEERBEAM_CACHE", file);
  const message = expect.stringContaining("set STEERBEAM_CACHE");
  await expect(build(modelFolder("gpt2"))).rejects.toMatchObject({ code: "CACHE_UNWRITABLE", message });
});
