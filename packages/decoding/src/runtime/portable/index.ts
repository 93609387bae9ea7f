// The portable runtime: stock graphs on onnxruntime-node's sessions, which block, so each model has a worker thread.

import type { Checkpoint } from "../../checkpoint/types.js";
import { encoderBuilder, generatorBuilder } from "../graphs/build.js";
import type { Lowering } from "../graphs/lowering.js";
import type { EncoderHead } from "../../models/model.js";
import { stockLowering } from "./stock/index.js";
import type { EncoderEngine, EngineLoading, EngineOptions, GeneratorEngine } from "../engine.js";
import { ModelThread } from "./thread.js";

/** Gives `load` a thread and the lowering that suits the CPU, and ends the thread unless the load succeeds. */
async function onNewThread<Engine>(
  { precision, device, threads, profilePrefix, signal }: EngineLoading,
  load: (thread: ModelThread, lowering: Lowering, options: EngineOptions) => Promise<Engine>,
): Promise<Engine> {
  signal?.throwIfAborted();
  const thread = new ModelThread();
  try {
    const lowering = stockLowering(precision === "int8" ? await thread.call("chooseWeightBytes") : undefined);
    const engine = await load(thread, lowering, { precision, device, threads, profilePrefix });
    signal?.throwIfAborted();
    return engine;
  } catch (error) {
    await thread.dispose();
    throw error;
  }
}

export async function loadPortableGenerator(checkpoint: Checkpoint, options: EngineLoading): Promise<GeneratorEngine> {
  return onNewThread(options, async (thread, lowering, engineOptions) => {
    const built = await generatorBuilder(checkpoint, lowering, options)();
    await thread.call("loadGenerator", built, engineOptions);
    let selectMs = 0;
    return {
      shape: built.facts.shape,
      runtime: "portable",
      facts: built.facts,
      selectMs: () => selectMs,
      open: (tree, context, copyGate) => thread.call("open", tree, context, copyGate),
      observe: (source, tokens) => thread.call("observe", source, tokens),
      async step(step) {
        const reply = await thread.call("step", step);
        selectMs = reply.selectMs;
        return reply.answers;
      },
      // It fails only if the thread has ended, and then the tree is gone too.
      close: (tree) => void thread.call("close", tree).catch(() => {}),
      dispose: () => thread.dispose(),
    };
  });
}

export async function loadPortableEncoder(
  checkpoint: Checkpoint,
  head: EncoderHead,
  options: EngineLoading,
): Promise<EncoderEngine> {
  return onNewThread(options, async (thread, lowering, engineOptions) => {
    const built = await encoderBuilder(checkpoint, head, lowering, options)();
    await thread.call("loadEncoder", built, engineOptions);
    return {
      width: built.facts.width,
      maxTokens: built.facts.maxTokens,
      run: (inputs) => thread.call("run", inputs),
      dispose: () => thread.dispose(),
    };
  });
}
