// The main job, as a check of one platform: a metric, then t5-small in int8 translating with a required phrase. It
// converts the model afresh, in a folder whose path is long and not ASCII.
//
//   tsx tools/platforms/job.ts [--metrics]
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defaultIsa, measureLimits, supportedIsas } from "@steerbeam/core-native";
import { rouge } from "@steerbeam/metrics";

const SOURCE = "translate English to German: The house is small.";

async function translate(): Promise<void> {
  const { loadGenerator } = await import("@steerbeam/decoding");
  const model = await loadGenerator("google-t5/t5-small", { precision: "int8", threads: 2 });
  const plain = await model.generate(SOURCE);
  const steered = await model.generate(SOURCE, { require: ["Gebäude"] });
  await model.dispose();
  console.log(`${plain.text}\n${steered.text}`);
  assert.equal(plain.text, "Das Haus ist klein.");
  assert.equal(steered.text, "Das Gebäude ist klein.");
}

console.log(`${process.platform}-${process.arch} on ${defaultIsa}, of ${supportedIsas.join(", ")}`);
const item = { candidate: "the cat sat on the mat", references: ["the cat sat on the rug"] };
assert.equal(rouge(item).rouge1.recall, 5 / 6);
assert.equal((await rouge.corpus([item, item])).rouge2.recall, 4 / 5);
// An exception that crosses the addon's frames.
assert.throws(() => measureLimits(0, 1, "int8"), /threads/);

if (!process.argv.includes("--metrics")) {
  const scratch = mkdtempSync(join(tmpdir(), "steerbeam-größe-模型-"));
  process.env.STEERBEAM_CACHE = join(scratch, "long".repeat(50));
  await translate().finally(() => rmSync(scratch, { recursive: true }));
}
console.log("done");
