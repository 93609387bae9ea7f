import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadGenerator } from "../../src/index.js";
import { safetensors } from "../checkpoint/support.js";
import { FP32, modelFolder, useScratch } from "../runtime/support.js";

const { copyOf } = useScratch();

test("Gemma 3 with images loads under either of transformers' names for its text model", async () => {
  const folder = copyOf("gemma3-images");
  const path = join(folder, "model.safetensors");
  const bytes = readFileSync(path);
  const end = 8 + Number(bytes.readBigUInt64LE());
  const header = bytes.subarray(8, end).toString();
  expect(header).toContain('"language_model.model.');
  const renamed = JSON.parse(header.replaceAll('"language_model.model.', '"model.language_model.'));
  writeFileSync(path, safetensors(renamed, bytes.subarray(end)));
  await using saved = await loadGenerator(modelFolder("gemma3-images"), FP32);
  await using live = await loadGenerator(folder, FP32);
  expect(await live.generate("The ferry", { maxNewTokens: 6 })).toEqual(
    await saved.generate("The ferry", { maxNewTokens: 6 }),
  );
});

test("LongRoPE's short limit names the option that lifts it", async () => {
  const rope_scaling = { type: "longrope", short_factor: [1, 1, 1, 1], long_factor: [1, 2, 3, 4] };
  const folder = copyOf("phi3", { rope_scaling, original_max_position_embeddings: 40 });
  const limits = { minNewTokens: 50, maxNewTokens: 50 };
  await using short = await loadGenerator(folder, FP32);
  await expect(short.generate("The ferry", limits)).rejects.toThrow(/40 positions.*`longContext`/);
  await using long = await loadGenerator(folder, { ...FP32, longContext: true });
  expect((await long.generate("The ferry", limits)).tokens).toBe(50);
});
