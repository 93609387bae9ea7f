import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { packQueries, SteerbeamError, unpackAnswers } from "@steerbeam/core-native";
import { describe, expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadEncoderEngine, loadGeneratorEngine } from "../../src/runtime/load.js";
import {
  chain,
  FP16,
  FP32,
  INT8,
  largestGap,
  loaderScript,
  logitsOf,
  modelFolder,
  references,
  UNROUNDED,
  useScratch,
} from "./support.js";

const scratch = useScratch();

describe.each([
  ["native fp32", FP32, 1e-4],
  ["native int8", { ...INT8, threads: 2 }, 0.1],
  ["CUDA fp16", FP16, 0.05],
  ["CUDA fp32", UNROUNDED, 1e-4],
])("the %s backend", (_, options, tolerance) => {
  async function generator(model: string) {
    const engine = await loadGeneratorEngine(await resolveCheckpoint(modelFolder(model)), options);
    onTestFinished(() => engine.dispose());
    return engine;
  }

  it("refuses bad calls with their codes, and serves the next", async () => {
    const engine = await generator("bart");
    const codeOf = (call: Promise<unknown>) => call.catch((error) => error instanceof SteerbeamError && error.code);
    const step = (rows: number[][]) => logitsOf(engine, rows, [0], [5]);
    expect(await codeOf(engine.open(0, Int32Array.of()))).toBe("EMPTY_SOURCE");
    expect(await codeOf(engine.open(0, new Int32Array(161)))).toBe("SOURCE_TOO_LONG");
    expect(await codeOf(engine.open(0, Int32Array.of(384)))).toBe("TOKEN_OUT_OF_RANGE");
    await engine.open(0, new Int32Array(160));
    const before = await step([[0, 2, 0, -1]]);
    expect(await codeOf(step([[0, -1, 0, -1]]))).toBe("TOKEN_OUT_OF_RANGE");
    expect(await codeOf(step([[0, 2, 1, 7]]))).toBe("INVALID_STEP");
    expect(await codeOf(step(chain(0, Array(161).fill(5))))).toBe("INVALID_STEP");
    expect(await step([[0, 2, 0, -1]])).toEqual(before);
    engine.close(0);
    expect(await codeOf(step([[0, 2, 0, -1]]))).toBe("INVALID_STEP");
  });

  it("finishes the calls made before disposal, and refuses later ones", async () => {
    const engine = await generator("gpt2");
    const calls = Promise.all([engine.open(0, Int32Array.of(5)), logitsOf(engine, [[0, 6, 0, -1]], [0], [5])]);
    await engine.dispose();
    expect((await calls)[1]).toEqual([expect.any(Number), expect.any(Number)]);
    engine.close(0);
    await expect(engine.open(1, Int32Array.of(5))).rejects.toMatchObject({ code: "DISPOSED" });
  });

  it("refuses a text that an encoder cannot take", async () => {
    const engine = await loadEncoderEngine(
      await resolveCheckpoint(modelFolder("bart-mnli")),
      { kind: "sequence" },
      options,
    );
    onTestFinished(() => engine.dispose());
    const run = (ids: Int32Array) => engine.run([{ ids, typeIds: new Int32Array(ids.length) }]);
    await expect(run(new Int32Array(161).fill(2))).rejects.toMatchObject({ code: "SOURCE_TOO_LONG" });
    await expect(run(Int32Array.of(0, 999, 2))).rejects.toMatchObject({ code: "TOKEN_OUT_OF_RANGE" });
    await expect(run(Int32Array.of(0, 9))).rejects.toMatchObject({ code: "MISSING_END_TOKEN" });
    expect(await engine.run([])).toEqual([]);
  });

  it("works in two worker threads, ended and started again", async () => {
    const { scored, trees } = references.find(({ model }) => model === "t5");
    const [{ context, paths }] = trees;
    const { tokens, logits } = paths[0];
    const script = join(scratch.folder(), "worker.mjs");
    writeFileSync(
      script,
      `${loaderScript("t5", "undefined", options)}
    import { parentPort, workerData } from "node:worker_threads";
    await engine.open(0, workerData.context);
    parentPort.postMessage(await engine.step(workerData.step));`,
    );
    const step = {
      rows: Int32Array.from(chain(0, tokens).flat()),
      outputs: Int32Array.of(tokens.length - 1),
      queries: packQueries([[0, { count: 1, scored }]]),
    };
    const inWorker = async () => {
      const worker = new Worker(script, { workerData: { context: Int32Array.from(context), step } });
      const [packed] = await once(worker, "message");
      await worker.terminate();
      expect(largestGap([unpackAnswers(packed)[0].logSumExp], logits.slice(-1))).toBeLessThan(tolerance);
    };
    for (let round = 0; round < 2; round++) await Promise.all([inWorker(), inWorker()]);
  });

  it.each(["the process exits", "its caller's worker is terminated"])("ends cleanly if, during a run, %s", (how) => {
    const script = join(scratch.folder(), "busy.mjs");
    writeFileSync(
      script,
      `${loaderScript("bart-untied", "undefined", options)}
    import { parentPort } from "node:worker_threads";
    const opens = Array.from({ length: 50 }, () => engine.open(0, new Int32Array(2048)));
    await opens[1];
    setTimeout(() => (parentPort ? parentPort.postMessage("busy") : process.exit(0)), 5);`,
    );
    const inWorker = `const w = new worker_threads.Worker(${JSON.stringify(script)}).on("message", () => w.terminate())`;
    const run = spawnSync(process.execPath, how.includes("worker") ? ["--eval", inWorker] : [script], {
      encoding: "utf8",
    });
    expect(run).toMatchObject({ status: 0, stderr: "" });
  });
});
