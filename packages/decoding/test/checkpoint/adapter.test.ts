import { cpSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { copyOfForm, editJson, failure, fixture, readAll, safetensors, scratch } from "./support.js";

const read = async (folder) => readAll(await resolveCheckpoint(folder));

it.each([
  { peft_type: "IA3" },
  { use_dora: true },
  { lora_bias: true },
  { init_lora_weights: "pissa" },
  { layer_replication: [[0, 1]] },
  { trainable_token_indices: [0] },
  { a_later_setting: { on: true } },
])("refuses %j", async (changes) => {
  const error = failure("UNSUPPORTED_ADAPTER", `${Object.keys(changes)[0]}.*merge_and_unload`);
  await expect(read(copyOfForm("lora-t5", changes))).rejects.toMatchObject(error);
});

it.each([
  [{ r: 3 }, failure("ADAPTER_MISMATCH", /is \[2, 16\].*\[3, 16\]/)],
  [{ base_model_name_or_path: fixture("models/gpt2") }, failure("ADAPTER_MISMATCH", /the base has no /)],
  [{ base_model_name_or_path: "./no/such/base" }, failure("MODEL_NOT_FOUND", /base_model_name_or_path/)],
  [{ base_model_name_or_path: null }, failure("MODEL_NOT_FOUND", /names no base/)],
])("explains a misfit (%#)", async (changes, error) => {
  await expect(read(copyOfForm("lora-t5", changes))).rejects.toMatchObject(error);
});

it.each([
  ["base_model.model.lm_head.lora_magnitude_vector", "UNSUPPORTED_ADAPTER"],
  ["base_model.model.stray.weight", "ADAPTER_MISMATCH"],
])("does not pass over the tensor %s", async (name, code) => {
  const folder = copyOfForm("lora-t5");
  const header = { [name]: { dtype: "F32", shape: [1], data_offsets: [0, 4] } };
  writeFileSync(join(folder, "adapter_model.safetensors"), safetensors(header, Buffer.alloc(4)));
  await expect(read(folder)).rejects.toMatchObject({ code });
});

it("does not open a pickled adapter", async () => {
  const folder = copyOfForm("lora-t5");
  renameSync(join(folder, "adapter_model.safetensors"), join(folder, "adapter_model.bin"));
  await expect(read(folder)).rejects.toMatchObject(failure("PICKLE_ONLY", /adapter_model\.bin/));
});

it("takes the base from the adapter's own folder if it is there", async () => {
  const folder = copyOfForm("lora-t5", { base_model_name_or_path: "./no/such/base" });
  cpSync(fixture("models/t5"), folder, { recursive: true });
  expect(await read(folder)).toEqual(await read(copyOfForm("lora-t5")));
});

it("uses the adapter's tokenizer, or else the base's", async () => {
  const own = await resolveCheckpoint(copyOfForm("lora-added-tokens"));
  expect([...(await (await own.loadTokenizer()).encodeTarget("<port>"))]).toEqual([own.config.vocab_size - 1]);
  const inherited = await (await resolveCheckpoint(copyOfForm("lora-t5"))).loadTokenizer();
  expect(await inherited.decode([...(await inherited.encode("The ferry")).ids])).toBe("The ferry");
});

it("gets a new fingerprint when the adapter or its base changes", async () => {
  const base = scratch("models/t5");
  const folder = copyOfForm("lora-t5", { base_model_name_or_path: base });
  const fingerprints = new Set();
  for (const change of [
    () => {},
    () => editJson(join(folder, "adapter_config.json"), { lora_alpha: 9 }),
    () => writeFileSync(join(folder, "adapter_model.safetensors"), safetensors({})),
    () => writeFileSync(join(base, "model.safetensors"), safetensors({})),
  ]) {
    change();
    fingerprints.add((await resolveCheckpoint(folder)).fingerprint);
  }
  expect(fingerprints.size).toBe(4);
});
