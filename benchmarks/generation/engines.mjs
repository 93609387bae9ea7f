// The engines that can be timed. Each runs in a process of its own, so that its memory is its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { pythonWith } from "../support/python.mjs";

export const ENGINES = {
  transformers: { engine: "transformers", precision: "fp32" },
  "transformers-fp16": { engine: "transformers", precision: "fp16" },
  fp32: { engine: "Steerbeam", precision: "fp32" },
  fp16: { engine: "Steerbeam", precision: "fp16" },
  int8: { engine: "Steerbeam", precision: "int8" },
  "ct2-fp32": { engine: "CTranslate2", precision: "fp32" },
  "ct2-fp16": { engine: "CTranslate2", precision: "fp16" },
  "ct2-int8": { engine: "CTranslate2", precision: "int8" },
  "ct2-int8-split": { engine: "CTranslate2", precision: "int8", sideBySide: true },
};

export const USUAL_ENGINES = {
  cpu: "transformers,ct2-fp32,fp32,ct2-int8,ct2-int8-split,int8",
  cuda: "transformers,fp32,transformers-fp16,ct2-fp16,fp16",
};

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
let python;

function commandOf({ engine }) {
  if (engine === "Steerbeam") return [process.execPath, here("serve-steerbeam.mjs")];
  python ??= pythonWith(new URL("requirements.txt", import.meta.url));
  return [python, here("serve_peer.py")];
}

async function startOnce(engine, { model, batch, options }, { threads, device }) {
  const [program, script] = commandOf(engine);
  const env = {
    ...process.env,
    OMP_NUM_THREADS: String(threads),
    TRANSFORMERS_VERBOSITY: "error",
    HF_HUB_DISABLE_PROGRESS_BARS: "1",
  };
  const settings = JSON.stringify({ ...engine, model, batch, options, threads, device });
  const child = spawn(program, [script, settings], { stdio: ["pipe", "pipe", "inherit"], env });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => {
    const { value, done } = await lines.next();
    if (!done) return JSON.parse(value);
    console.error(`${engine.engine} in ${engine.precision} stopped early: see its output above.`);
    process.exit(1);
  };
  const ask = (sources) => {
    child.stdin.write(`${JSON.stringify(sources)}\n`);
    return next();
  };
  const stop = () => once(child.stdin.end() && child, "exit");
  return { ...engine, loaded: await next(), ask, stop };
}

/** Resolves when the model is loaded. `ask(sources)` gives their texts, with the time taken and the peak memory so far. */
export async function startEngine(engine, workload, settings) {
  // The first start may download, build or convert. The second is the one that counts.
  await (await startOnce(engine, workload, settings)).stop();
  return startOnce(engine, workload, settings);
}
