import assert from "node:assert/strict";
import { bleu, rouge } from "steerbeam/metrics";

async function main(): Promise<void> {
  const item = { candidate: "the cat sat on the mat", references: ["the cat sat on the rug"] };
  const recall: number = rouge(item).rouge1.recall;
  assert.equal(recall, 5 / 6);
  assert.ok((await bleu.corpus([item])).score > 50);
  // @ts-expect-error: the types are real ones, and not `any`.
  assert.throws(() => rouge(item, { stem: "yes" }), { code: "INVALID_OPTION" });
  console.log("done");
}

void main();
