import assert from "node:assert/strict";
import { loadGenerator } from "steerbeam";

async function main(): Promise<void> {
  for (const precision of ["int8", "fp32"] as const) {
    const model = await loadGenerator("./model", { precision });
    const { text } = await model.generate("the dog ran", { require: ["cat"] });
    assert.match(text, /\bcat\b/);
    // @ts-expect-error: the types are real ones, and not `any`.
    await assert.rejects(model.generate("the dog ran", { beams: "four" }), { code: "INVALID_OPTION" });
    await model.dispose();
  }
  console.log("done");
}

void main();
