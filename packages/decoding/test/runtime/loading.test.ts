import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadEncoderEngine, loadGeneratorEngine } from "../../src/runtime/load.js";
import { FP32, INT8, largestGap, modelFolder, references, useScratch } from "./support.js";

const { copyOf } = useScratch();

const failure = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

function load(checkpoint, task: string, options = {}) {
  const all = { ...FP32, ...options };
  return task === "generator"
    ? loadGeneratorEngine(checkpoint, all)
    : loadEncoderEngine(checkpoint, { kind: task }, all);
}

/** A checkpoint that fails the test if its weights are asked for. */
async function configOnly(model: string, changes = {}) {
  const checkpoint = await resolveCheckpoint(modelFolder(model));
  const openWeights = () => Promise.reject(new Error("The weights were fetched."));
  return { ...checkpoint, config: { ...checkpoint.config, ...changes }, openWeights };
}

function renameTensors(folder: string, rename: (name: string) => string) {
  const path = join(folder, "model.safetensors");
  const file = readFileSync(path);
  const end = 8 + file.readUInt32LE(0);
  const entries = Object.entries(JSON.parse(file.toString("utf8", 8, end)));
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries.map(([name, entry]) => [rename(name), entry]))));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(header.length);
  writeFileSync(path, Buffer.concat([length, header, file.subarray(end)]));
  return folder;
}

describe("before any weights are fetched", () => {
  it.each([
    ["bart", "generator", { model_type: "mamba" }, /"mamba".*bart, .*gpt2, llama/],
    ["bart", "generator", { model_type: undefined }, /no model_type/],
    ["bart", "generator", { model_type: "constructor" }, /"constructor"/],
    ["bert", "generator", {}, /"bert".*cannot generate text/],
    ["t5", "sequence", {}, /"t5".*cannot classify texts/],
    ["t5", "generator", { architectures: ["T5EncoderModel"] }, /T5EncoderModel/],
    ["bart-mnli", "generator", {}, /BartForSequenceClassification/],
    ["bart-mnli", "hidden", {}, /whole texts only/],
    ["bert-ner", "sequence", {}, /BertForTokenClassification/],
    ["bert", "tokens", {}, /BertForSequenceClassification/],
  ])("%s as a %s with %j is refused", async (model, task, changes, message) => {
    const loading = load(await configOnly(model, changes), task);
    await expect(loading).rejects.toMatchObject(failure("UNSUPPORTED_ARCHITECTURE", message));
  });

  it.each([
    ["bart", { normalize_before: true }, /"normalize_before" is true/],
    ["bart", { activation_function: "mish" }, /"activation_function" is "mish".*gelu/],
    ["bart", { d_model: undefined }, /"d_model" is missing/],
    ["bart", { decoder_attention_heads: 3 }, /"decoder_attention_heads" is 3.*divide/],
    ["t5", { feed_forward_proj: "gated-mish" }, /"feed_forward_proj"/],
    ["gpt2", { add_cross_attention: true }, /"add_cross_attention"/],
    ["gpt2", { quantization_config: { bits: 4 } }, /"quantization_config"/],
    ["llama", { rope_scaling: { rope_type: "longrope" } }, /"rope_scaling.short_factor" is missing/],
    ["llama", { rope_scaling: { rope_type: "other" } }, /"rope_scaling.rope_type" is "other"/],
    ["phi3", { rope_scaling: { type: "su", short_factor: [1], long_factor: [1] } }, /short_factor.*expected 4 numbers/],
    ["gemma3", { final_logit_softcapping: 30 }, /"final_logit_softcapping" is 30/],
    ["gemma3", { layer_types: ["full_attention"] }, /"layer_types".*expected 3/],
    ["gemma3-images", { text_config: undefined }, /"text_config" is missing/],
    ["smollm3", { no_rope_layers: [1] }, /"no_rope_layers".*expected 3/],
    ["modernbert", { classifier_pooling: "max" }, /"classifier_pooling"/],
    ["llama", { rope_scaling: { type: "linear" } }, /"rope_scaling.factor" is missing/],
    ["llama", { rope_scaling: 4 }, /"rope_scaling" is 4/],
    ["llama", { partial_rotary_factor: 0.5 }, /"partial_rotary_factor"/],
    ["llama", { num_key_value_heads: 3 }, /"num_key_value_heads"/],
    ["qwen2", { layer_types: ["sliding_attention", "full_attention"] }, /"layer_types".*no window/],
    ["bert", { position_embedding_type: "relative_key" }, /"position_embedding_type"/],
    ["roberta", { is_decoder: true }, /"is_decoder"/],
    ["deberta-v3", { conv_kernel_size: 3 }, /"conv_kernel_size" is 3/],
    ["deberta-v3", { relative_attention: undefined }, /"relative_attention" is missing/],
    ["deberta-v3", { pos_att_type: "c2p" }, /"pos_att_type" is "c2p".*"p2c"/],
    ["deberta-v3", { embedding_size: 8 }, /"embedding_size" is 8.*16/],
    ["deberta-v3", { attention_head_size: 4 }, /"attention_head_size" is 4.*8/],
    ["deberta-v3", { max_relative_positions: 5 }, /"position_buckets" is 8.*2 to 7/],
    ["t5", { relative_attention_max_distance: 2 ** 32 }, /"relative_attention_max_distance"/],
  ])("%s with %j is refused by the option's name", async (model, changes, message) => {
    const loading = load(await configOnly(model, changes), model.includes("bert") ? "sequence" : "generator");
    await expect(loading).rejects.toMatchObject(failure("UNSUPPORTED_CONFIG", message));
  });

  it.each([[{ ...INT8, device: "cuda" }, "CONFLICTING_OPTIONS", /CPU only/]])(
    "%j is refused",
    async (options, code, message) => {
      await expect(load(await configOnly("bart"), "generator", options)).rejects.toMatchObject(failure(code, message));
    },
  );

  it("a missing CUDA provider is an error, not a run on the CPU", async ({ skip }) => {
    skip(process.env.STEERBEAM_TEST_CUDA === "1", "this machine has CUDA");
    const loading = load(await configOnly("bart"), "generator", { device: "cuda" });
    await expect(loading).rejects.toMatchObject(failure("DEVICE_UNAVAILABLE", /^CUDA is not usable.*"cpu"/s));
  });

  it("a layer that the model lacks is refused", async () => {
    const loading = loadEncoderEngine(await configOnly("bert"), { kind: "hidden", layer: 3 }, FP32);
    await expect(loading).rejects.toMatchObject(failure("INVALID_OPTION", /at most 2 .* but is 3/));
  });
});

describe("tensors", () => {
  it.each([
    ["bart", { decoder_layers: 3 }, "MISSING_TENSOR", /"decoder.layers.2.self_attn.q_proj.weight"/],
    ["llama", { tie_word_embeddings: false }, "MISSING_TENSOR", /"lm_head.weight"/],
    ["gpt2", { n_positions: 200 }, "MISSHAPEN_TENSOR", /"transformer.wpe.weight".*\[160, 24\].*\[200, 24\]/],
  ])("of %s that do not fit %j are named", async (model, changes, code, message) => {
    const loading = load(await resolveCheckpoint(copyOf(model, changes)), "generator");
    await expect(loading).rejects.toMatchObject(failure(code, message));
  });

  it("may have the names that TensorFlow gave them, and no prefix", async () => {
    const folder = renameTensors(copyOf("bert"), (name) =>
      name
        .replace("bert.", "")
        .replace("LayerNorm.weight", "LayerNorm.gamma")
        .replace("LayerNorm.bias", "LayerNorm.beta"),
    );
    const engine = await load(await resolveCheckpoint(folder), "sequence");
    onTestFinished(() => engine.dispose());
    const [{ ids, typeIds, logits }] = references.find(({ model }) => model === "bert").texts;
    const [actual] = await engine.run([{ ids: Int32Array.from(ids), typeIds: Int32Array.from(typeIds) }]);
    expect(largestGap(actual, logits)).toBeLessThan(1e-4);
  });
});
