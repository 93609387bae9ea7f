import assert from "node:assert/strict";
import { loadGenerator, loadGuide, SteerbeamError } from "steerbeam";
import * as metrics from "steerbeam/metrics";

async function main(): Promise<void> {
  assert.equal(metrics.SteerbeamError, SteerbeamError);
  for (const precision of ["int8", "fp32"] as const) {
    const model = await loadGenerator("./model", { precision });
    const { text } = await model.generate("the dog ran", { require: ["cat"] });
    assert.match(text, /\bcat\b/);
    // @ts-expect-error: the types are real ones, and not `any`.
    await assert.rejects(model.generate("the dog ran", { beams: "four" }), { code: "INVALID_OPTION" });
    await model.dispose();
  }
  // The shipped guide's file is read whole before its encoder is checked, so this needs no download.
  await assert.rejects(loadGuide("meta-review", { model: "./encoder" }), {
    code: "BASE_MODEL_MISMATCH",
    message: /node_modules.steerbeam.*meta-review\.guide was trained on/,
  });
  console.log("done");
}

void main();
