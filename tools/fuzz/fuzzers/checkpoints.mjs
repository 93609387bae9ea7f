// A model's files and trained heads, with something wrong in one. What loads must also work.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as steerbeam from "@steerbeam/decoding";
import { z } from "zod";
import { resolveCheckpoint } from "../../../packages/decoding/dist/checkpoint/index.js";
import { identify } from "../../../packages/decoding/dist/heads/base-model.js";
import { Head } from "../../../packages/decoding/dist/heads/extractor/head.js";
import { readHead, writeHead } from "../../../packages/decoding/dist/heads/head-file.js";
import { parameterCount } from "../../../packages/decoding/dist/heads/tagger/tagger.js";
import { cacheFolder } from "../../../packages/decoding/dist/runtime/graphs/cache.js";
import { fileOf, filesOf, fixture, folderOf } from "../files.mjs";
import { mutateBytes, mutateJson, mutateJsonFile, mutateText } from "../mutate.mjs";
import { STEPS } from "../tokenizer-steps.mjs";

export const isRefusal = (error) => error instanceof steerbeam.SteerbeamError;
export const slowness = { generator: 3, encoder: 3, head: 3 };

const LOADING = { precision: "int8", threads: 1 };
const SENTENCES = ["The ferry left Zoë at noon.", "Why?"];
const TOKENIZERS = readdirSync(fixture("tokenizers"));
const loadTokenizer = async (folder) => (await resolveCheckpoint(folder)).loadTokenizer();
const SOUND_TOKENIZERS = await Promise.all(TOKENIZERS.map((name) => loadTokenizer(fixture(`tokenizers/${name}`))));
const ADAPTERS = readdirSync(fixture("forms")).filter((name) => name.startsWith("lora"));

function mutateSafetensors(chance, bytes) {
  const end = 8 + bytes.readUInt32LE();
  if (chance.oneIn(2)) return mutateBytes(chance, bytes);
  const header = Buffer.from(mutateJsonFile(chance, bytes.subarray(8, end)));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header, bytes.subarray(end)]);
}

/** A folder of `files`, with a change in one of those whose names match. */
function spoiledFolder(chance, files, pattern) {
  const name = chance.pick(Object.keys(files).filter((each) => pattern.test(each) && each !== "expected.json"));
  const kinds = { json: mutateJsonFile, safetensors: mutateSafetensors };
  const mutate = kinds[name.split(".").at(-1)] ?? mutateBytes;
  return folderOf({ ...files, [name]: mutate(chance, Buffer.from(files[name])) });
}

const withMembers = (file, members) => JSON.stringify({ ...JSON.parse(file ?? "{}"), ...members });

async function readWeights(folder) {
  const weights = await (await resolveCheckpoint(folder)).openWeights();
  try {
    for (const name of weights.names) {
      const count = weights.shape(name).reduce((product, size) => product * size, 1);
      assert.equal((await weights.read(name)).length, count);
    }
  } finally {
    await weights.close();
  }
}

async function useTokenizer(chance, folder) {
  const tokenizer = await loadTokenizer(folder);
  const count = tokenizer.tokenBytes.offsets.length - 1;
  for (const text of [SENTENCES[0], chance.text()]) {
    const { ids, typeIds } = await tokenizer.encode(text, { pair: chance.pick([undefined, "a"]), maxTokens: 20 });
    assert.ok(ids.length <= 20 && typeIds.length === ids.length && ids.every((id) => id >= 0));
    tokenizer.tidy(await tokenizer.decode([...(await tokenizer.encodeTarget(text))]));
    await tokenizer.decode(chance.some(0, 4, () => chance.below(count)));
  }
  return tokenizer;
}

async function using(loading, use) {
  const loaded = await loading;
  try {
    return await use(loaded);
  } finally {
    await loaded.dispose();
  }
}

/** Each changed model has graphs of its own. */
const forgetGraphs = () => rmSync(cacheFolder(), { recursive: true, force: true });

const SENTENCE_FILES = {
  "modules.json": JSON.stringify([{ type: "models.Transformer" }, { type: "models.Pooling" }]),
  "1_Pooling/config.json": JSON.stringify({ pooling_mode: null, pooling_mode_cls_token: true }),
  "sentence_bert_config.json": JSON.stringify({ max_seq_length: 8, do_lower_case: true }),
};
const classify = (guide) => guide.classify(SENTENCES);
const embed = (folder) => using(steerbeam.loadEmbedder(folder, LOADING), (model) => model.embed(SENTENCES));
const label = (folder) => using(steerbeam.loadGuide(folder, LOADING), classify);
const extract = (name, options) =>
  using(steerbeam.loadExtractor(name, { ...LOADING, ...options }), (model) => model.extract(SENTENCES[0]));
const descriptions = { a: "This is praise.", b: "This is blame." };
const ENCODERS = {
  "bert-base": embed,
  "xlm-roberta": embed,
  roberta: label,
  distilbert: label,
  "bert-ner": (model) => extract("entities", { model }),
  "bart-mnli": (folder) => using(steerbeam.loadGuide(folder, { ...LOADING, descriptions }), classify),
};

const widthOf = (model, field) => JSON.parse(readFileSync(fixture(`models/${model}/config.json`)))[field];
const [WIDTH, GATE] = [widthOf("bert-base", "hidden_size"), 3 * widthOf("t5", "d_model")];
const scaling = { means: 2 * WIDTH, scales: 2 * WIDTH };
const HEADS = {
  guide: {
    settings: { layer: 1, labels: ["a", "b"], openers: [["We"], []], ngrams: ["the", "why"] },
    lengths: { ...scaling, rarities: 2, weights: 2 * (2 * WIDTH + 3) },
    use: label,
  },
  tagger: {
    settings: { layer: 1, labels: ["a", "b"] },
    lengths: { ...scaling, parameters: parameterCount(2, 2 * WIDTH) },
    use: (file) => using(steerbeam.loadTagger(file, LOADING), (tagger) => tagger.tag(SENTENCES)),
  },
  extractor: {
    settings: { contextField: "answer", cutOff: { maxPhrases: 2, minScore: 0.1 } },
    lengths: { parameters: Head.size(WIDTH), mean: WIDTH, scale: WIDTH },
    use: (file) => extract(file),
  },
  "copy-gate": {
    model: "t5",
    settings: { inputs: GATE },
    lengths: { weights: GATE + 1 },
    use: async (file) => {
      const options = { copy: await steerbeam.loadCopyGate(file), maxNewTokens: 3 };
      await using(steerbeam.loadGenerator(fixture("models/t5"), LOADING), (model) => model.generate("ferry", options));
    },
  },
};

const arraysOf = (chance, lengths) =>
  Object.fromEntries(
    Object.entries(lengths).map(([name, length]) => [name, Float32Array.from({ length }, chance.fraction)]),
  );

export const targets = {
  safetensors(chance) {
    const files = filesOf(chance.pick(["forms/sharded", "forms/float16", "forms/bfloat16", "models/bert"]));
    return readWeights(spoiledFolder(chance, files, /safetensors/));
  },

  adapter(chance) {
    const files = filesOf(`forms/${chance.pick(ADAPTERS)}`);
    const config = files["adapter_config.json"];
    const base = fixture(JSON.parse(config).base_model_name_or_path.replace("tiny", "models"));
    files["adapter_config.json"] = withMembers(config, { base_model_name_or_path: base });
    return readWeights(spoiledFolder(chance, files, /^adapter/));
  },

  tokenizer(chance) {
    return useTokenizer(chance, spoiledFolder(chance, filesOf(`tokenizers/${chance.pick(TOKENIZERS)}`), /./));
  },

  /** Sound tokenizers, and any text. */
  async text(chance) {
    const tokenizer = chance.pick(SOUND_TOKENIZERS);
    const text = chance.text(30);
    await Promise.all([tokenizer.encode(text), tokenizer.encodeTarget(text)]).catch(assert.ifError);
  },

  "character-map"(chance) {
    const files = filesOf("tokenizers/t5");
    const file = JSON.parse(files["tokenizer.json"]);
    const map = Buffer.from(file.normalizer.precompiled_charsmap, "base64");
    file.normalizer.precompiled_charsmap = mutateBytes(chance, map).toString("base64");
    return useTokenizer(chance, folderOf({ ...files, "tokenizer.json": JSON.stringify(file) }));
  },

  sentencepiece(chance) {
    const files = filesOf(`tokenizers/${chance.pick(["marian", "marian-separate", "t5-spiece"])}`);
    return useTokenizer(chance, spoiledFolder(chance, files, /\.(spm|model)$/));
  },

  /** A tokenizer of no known class, whose steps are all taken from its file. */
  pipeline(chance) {
    const files = filesOf(`tokenizers/${chance.pick(["bert-cased", "llama", "qwen2", "roberta-prefixed", "t5"])}`);
    const file = JSON.parse(files["tokenizer.json"]);
    for (const [stage, steps] of Object.entries(STEPS)) if (!chance.oneIn(3)) file[stage] = chance.pick(steps);
    const changed = chance.pick([...Object.keys(STEPS), "model", "added_tokens", "post_processor"]);
    files["tokenizer.json"] = JSON.stringify({ ...file, [changed]: mutateJson(chance, file[changed]) });
    files["tokenizer_config.json"] = withMembers(files["tokenizer_config.json"], { tokenizer_class: "Other" });
    files["config.json"] = "{}";
    return useTokenizer(chance, folderOf(files));
  },

  async chat(chance) {
    const files = filesOf("tokenizers/llama");
    files["chat_template.jinja"] = mutateText(chance, String(files["chat_template.jinja"]));
    const tokenizer = await useTokenizer(chance, folderOf(files));
    const { ids } = await tokenizer.encodeChat({ system: chance.text(2), user: chance.text(30) }, { maxTokens: 90 });
    assert.ok(ids.length <= 90);
  },

  generator(chance) {
    const files = filesOf(`models/${chance.pick(["bart", "t5", "flan-t5", "marian", "gpt2", "llama", "qwen2"])}`);
    const folder = spoiledFolder(chance, files, chance.pick([/^config/, /^config/, /^generation/, /./]));
    const options = { maxNewTokens: 8, require: chance.pick([[], ["ferry"]]) };
    const generate = (model) => model.generate("The ferry left.", options);
    return using(steerbeam.loadGenerator(folder, LOADING), generate).finally(forgetGraphs);
  },

  encoder(chance) {
    const [name, use] = chance.pick(Object.entries(ENCODERS));
    const files = { ...filesOf(`models/${name}`), ...(use === embed && SENTENCE_FILES) };
    return use(spoiledFolder(chance, files, chance.pick([/^config/, /./]))).finally(forgetGraphs);
  },

  /** Its checksum is right, so the change reaches the code that uses it. */
  async head(chance) {
    const [kind, { model = "bert-base", settings, lengths, use }] = chance.pick(Object.entries(HEADS));
    const base = await identify(await resolveCheckpoint(fixture(`models/${model}`)));
    const arrays = arraysOf(chance, lengths);
    const name = chance.pick(Object.keys(arrays));
    const head = { base, settings, arrays };
    const changed = chance.pick(["base", "settings", "settings", "arrays"]);
    if (changed !== "arrays") head[changed] = mutateJson(chance, head[changed]);
    else if (chance.oneIn(3)) arrays[name] = arrays[name].subarray(chance.pick([1, arrays[name].length]));
    else arrays[name].fill(chance.pick([0, 3e38, -3e38]), chance.below(2) * chance.below(arrays[name].length));
    const path = join(folderOf({}), "head");
    await writeHead(path, { kind, version: 1 }, head);
    await use(path);
  },

  /** A file reads back as it was written. One that has been changed is refused, or still holds the same. */
  async "head-file"(chance) {
    const format = { kind: "guide", version: 1, settings: z.unknown() };
    const [base, settings] = [{ name: chance.text(), digest: "0" }, JSON.parse(JSON.stringify([chance.json()]))];
    const arrays = arraysOf(chance, { first: 1 + chance.below(9), second: 1 + chance.below(9) });
    const path = join(folderOf({}), "head");
    await writeHead(path, format, { base, settings, arrays });
    const contentOf = (head) => [
      head.base,
      head.settings,
      ...Object.keys(arrays).map((name) => head.array(name, arrays[name].length)),
    ];
    const expected = [base, settings, ...Object.values(arrays)];
    assert.deepEqual(contentOf(await readHead(path, format).catch(assert.ifError)), expected);
    const changed = fileOf("head", mutateSafetensors(chance, readFileSync(path)));
    assert.deepEqual(contentOf(await readHead(changed, format)), expected);
  },
};
