// Each tiny generator's step is recorded with nothing that needs the host, and then launches no kernel by itself.
import assert from "node:assert/strict";
import { packQueries } from "@steerbeam/core-native";
import { loadGeneratorEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import { tinyModel } from "../support/paths.ts";
import { during } from "./observe.ts";

const GENERATORS =
  "bart flan-t5 gemma3 gpt2 llama m2m-100 marian mbart mistral mt5 pegasus phi3 qwen2 qwen3 smollm3 t5";

// The zeros that come back all tie, and a query that ranked them would ask again and again.
const queries = packQueries([[0, { count: 0, banned: [3], scored: [4] }]]);
for (const model of GENERATORS.split(" ")) {
  for (const precision of ["fp16", "fp32"] as const) {
    const checkpoint = await resolveCheckpoint(tinyModel(model));
    const engine = await loadGeneratorEngine(checkpoint, { precision, device: "cuda", threads: 1 });
    await engine.open(0, Int32Array.of(5, 6, 7));
    const steps = [];
    for (let slot = 0; slot < 3; slot++) {
      const rows = Int32Array.of(0, 5, slot, slot - 1);
      const { kernels } = await during(() => engine.step({ rows, outputs: Int32Array.of(0), queries }));
      steps.push({ launches: kernels > 0, replays: engine.report().replays });
    }
    await engine.dispose();
    const replayed = { launches: false, replays: 2 };
    assert.deepEqual(steps, [{ launches: true, replays: 0 }, replayed, replayed], `${model} in ${precision}`);
  }
}
console.log("\nIn each family and precision, a step is replayed from its second run.");
