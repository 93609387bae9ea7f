// The thread or process that holds one model's sessions. It serves calls one at a time, in the order made.

import { parentPort } from "node:worker_threads";
import { SteerbeamError } from "@steerbeam/core-native";
import type { Built } from "../graphs/cache.js";
import type { EncoderFacts, GeneratorFacts } from "../../models/model.js";
import type { EncoderInput, EngineOptions, Step } from "../engine.js";
import { SessionEncoder } from "./encoder.js";
import { SessionGenerator } from "./generator.js";
import { chooseWeightBytes } from "./session.js";

let generator: SessionGenerator | undefined;
let encoder: SessionEncoder | undefined;

const methods = {
  chooseWeightBytes,
  async loadGenerator(built: Built<GeneratorFacts>, options: EngineOptions) {
    generator = await SessionGenerator.load(built, options);
  },
  async loadEncoder(built: Built<EncoderFacts>, options: EngineOptions) {
    encoder = await SessionEncoder.load(built, options);
  },
  open: (tree: number, context: Int32Array, copyGate?: Float32Array) => generator!.open(tree, context, copyGate),
  observe: (source: Int32Array, tokens: Int32Array) => generator!.observe(source, tokens),
  step: (step: Step) => generator!.step(step),
  close: (tree: number) => generator!.close(tree),
  run: (inputs: readonly EncoderInput[]) => encoder!.run(inputs),
  dispose: () => (generator ?? encoder)?.dispose(),
};

export type Methods = typeof methods;

export interface Call {
  readonly method: keyof Methods;
  readonly values: readonly unknown[];
}

/** An error is sent as its fields, because cloning one drops its code. */
export type Reply = { readonly result: unknown } | { readonly code: string; readonly message: string };

async function serve({ method, values }: Call): Promise<Reply> {
  try {
    return { result: await Reflect.apply(methods[method], undefined, values) };
  } catch (error) {
    if (error instanceof SteerbeamError) return { code: error.code, message: error.message };
    return { code: "RUNTIME_FAILED", message: `The model failed to run: ${(error as Error).message}` };
  }
}

function send(reply: Reply): void {
  if (parentPort) parentPort.postMessage(reply);
  // It fails only if the caller has gone, and then this process ends for want of work.
  else process.send!(reply, () => {});
}

// Ctrl-C reaches the whole process group, but what it means is for the caller to decide.
if (!parentPort) process.on("SIGINT", () => {});

let served = Promise.resolve();
(parentPort ?? process).on("message", (call: Call) => {
  served = served.then(async () => send(await serve(call)));
});
