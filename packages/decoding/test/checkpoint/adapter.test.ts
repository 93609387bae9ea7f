import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { copyOfForm, editJson, failure, fixture, readAll, safetensors, scratch } from "./support.js";

const read = async (folder, options = {}) => readAll(await resolveCheckpoint(folder, options));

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

describe("`base`", () => {
  const base = fixture("models/t5");
  const quantization_config = { quant_method: "bitsandbytes", load_in_4bit: true };

  it("is named as the fix for a quantised base, and replaces it", async () => {
    const quantised = scratch("models/t5");
    editJson(join(quantised, "config.json"), { quantization_config });
    const folder = copyOfForm("lora-t5", { base_model_name_or_path: quantised });
    await expect(resolveCheckpoint(folder)).rejects.toMatchObject(failure("UNSUPPORTED_CONFIG", /quantised.*`base`/));
    cpSync(join(quantised, "config.json"), join(folder, "config.json"));
    expect((await resolveCheckpoint(folder, { base })).config).not.toHaveProperty("quantization_config");
    expect(await read(folder, { base })).toEqual(await read(copyOfForm("lora-t5")));
  });

  it("outranks the adapter's revision and a base in its folder", async () => {
    const folder = copyOfForm("lora-t5", { revision: "v1" });
    cpSync(fixture("forms/float16"), folder, { recursive: true });
    expect(await read(folder, { base })).toEqual(await read(copyOfForm("lora-t5")));
    const [own, other] = await Promise.all([{}, { base }].map((options) => resolveCheckpoint(folder, options)));
    expect(own.fingerprint).not.toBe(other.fingerprint);
  });

  it("is refused for a whole model, and named where it does not fit", async () => {
    await expect(read(base, { base })).rejects.toMatchObject(failure("CONFLICTING_OPTIONS", /`base` is for a LoRA/));
    const reading = read(copyOfForm("lora-t5"), { base: fixture("models/gpt2") });
    await expect(reading).rejects.toMatchObject(failure("ADAPTER_MISMATCH", /does not fit \S+gpt2:/));
  });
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
