// The engines that can be timed. Each runs in a process of its own, so that its memory is measured alone.
import type { Device, Precision } from "@steerbeam/decoding";
import { type Child, startChild } from "../../tools/support/child.ts";
import { inRoot } from "../../tools/support/paths.ts";
import { pythonFor } from "../../tools/support/python.ts";
import { type Checkout, CURRENT, startOn } from "./checkouts.ts";
import type { EngineSettings, Generated, Loaded } from "./serve-steerbeam.ts";
import type { Settings } from "./settings.ts";
import type { Workload } from "./workloads.ts";

export interface Engine {
  readonly name: string;
  readonly precision: Precision;
  /** The Python peers have none. */
  readonly checkout?: Checkout;
  /** Whether each thread takes a batch of its own. */
  readonly sideBySide?: boolean;
}

export const steerbeam = (precision: Precision, checkout = CURRENT): Engine => ({
  name: checkout.name,
  precision,
  checkout,
});

export const ENGINES: Readonly<Record<string, Engine>> = {
  transformers: { name: "transformers", precision: "fp32" },
  "transformers-fp16": { name: "transformers", precision: "fp16" },
  fp32: steerbeam("fp32"),
  fp16: steerbeam("fp16"),
  int8: steerbeam("int8"),
  int4: steerbeam("int4"),
  "ct2-fp32": { name: "CTranslate2", precision: "fp32" },
  "ct2-fp32-split": { name: "CTranslate2", precision: "fp32", sideBySide: true },
  "ct2-fp16": { name: "CTranslate2", precision: "fp16" },
  "ct2-int8": { name: "CTranslate2", precision: "int8" },
  "ct2-int8-split": { name: "CTranslate2", precision: "int8", sideBySide: true },
};

export const DEFAULT_ENGINES: Readonly<Record<Device, string>> = {
  cpu: "transformers,ct2-fp32,ct2-fp32-split,fp32,ct2-int8,ct2-int8-split,int8",
  cuda: "transformers,fp32,transformers-fp16,ct2-fp16,fp16",
};

export interface RunningEngine extends Engine {
  readonly loaded: Loaded;
  generate(sources: readonly string[]): Promise<Generated>;
  stop(): Promise<void>;
}

let python: string | undefined;

function startPeer({ name, sideBySide }: Engine, settings: EngineSettings): Child {
  python ??= pythonFor("benchmarks/generation");
  const args = [inRoot("benchmarks/generation/serve_peer.py"), JSON.stringify({ ...settings, name, sideBySide })];
  const quiet = { TRANSFORMERS_VERBOSITY: "error", HF_HUB_DISABLE_PROGRESS_BARS: "1" };
  return startChild(name, python, args, { env: { OMP_NUM_THREADS: String(settings.threads), ...quiet } });
}

async function startOnce(engine: Engine, settings: EngineSettings): Promise<RunningEngine> {
  const child = engine.checkout
    ? startOn(engine.checkout, "serve-steerbeam.ts", settings)
    : startPeer(engine, settings);
  return { ...engine, loaded: await child.receive<Loaded>(), generate: child.ask<Generated>, stop: child.stop };
}

/** Resolves when the model is loaded. */
export async function startEngine(
  engine: Engine,
  { model, batch, options }: Workload,
  { threads, device }: Settings,
): Promise<RunningEngine> {
  const settings = { precision: engine.precision, model, batch, options, threads, device };
  // The first start may download, build or convert. The second is the one that counts.
  await (await startOnce(engine, settings)).stop();
  return startOnce(engine, settings);
}
