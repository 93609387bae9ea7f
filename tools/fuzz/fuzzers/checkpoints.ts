// A model's files and trained heads, with something wrong in one. What loads must also work.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import * as steerbeam from "@steerbeam/decoding";
import { readHead, resolveCheckpoint, writeHead } from "@steerbeam/decoding/internal";
import { z } from "zod";
import { fixture, tinyModel } from "../../support/paths.ts";
import { type Files, fileOf, filesOf, folderOf, storedFile } from "../files.ts";
import { type Fuzzer, unchecked } from "../fuzzer.ts";
import { mutateBytes, mutateJson, mutateJsonFile, mutateText } from "../mutate.ts";
import type { Random } from "../random.ts";
import { STEPS } from "../tokenizer-steps.ts";

export const isRejection = (error: unknown) => error instanceof steerbeam.SteerbeamError;
export const slowness = { generator: 3, encoder: 3, head: 3 };

const LOADING = { precision: "int8", threads: 1 } as const;
const SENTENCES = ["The ferry left Zoë at noon.", "Why?"] as const;
const TOKENIZERS = readdirSync(fixture("tokenizers"));
const loadTokenizer = async (folder: string) => (await resolveCheckpoint(folder)).loadTokenizer();
const VALID_TOKENIZERS = await Promise.all(TOKENIZERS.map((name) => loadTokenizer(fixture(`tokenizers/${name}`))));
const ADAPTERS = readdirSync(fixture("forms")).filter((name) => name.startsWith("lora"));

function mutateSafetensors(random: Random, bytes: Buffer): Buffer {
  const end = 8 + bytes.readUInt32LE();
  if (random.oneIn(2)) return mutateBytes(random, bytes);
  const header = Buffer.from(mutateJsonFile(random, bytes.subarray(8, end)));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header, bytes.subarray(end)]);
}

/** A folder of `files`, with a change in one of those whose names match. */
function mutatedFolder(random: Random, files: Files, pattern: RegExp): string {
  const name = random.pick(Object.keys(files).filter((each) => pattern.test(each) && each !== "expected.json"));
  const mutate = { ".json": mutateJsonFile, ".safetensors": mutateSafetensors }[extname(name)] ?? mutateBytes;
  return folderOf({ ...files, [name]: mutate(random, Buffer.from(files[name]!)) });
}

const parsed = <Json = Record<string, unknown>>(file: Files[string] = "{}") => JSON.parse(String(file)) as Json;
const withMembers = (file: Files[string] | undefined, members: object) =>
  JSON.stringify({ ...parsed(file), ...members });

async function readWeights(folder: string): Promise<void> {
  const weights = await (await resolveCheckpoint(folder)).openWeights();
  try {
    for (const name of weights.names) {
      const count = weights.shape(name)!.reduce((product, size) => product * size, 1);
      assert.equal((await weights.read(name)).length, count);
    }
  } finally {
    await weights.close();
  }
}

async function useTokenizer(random: Random, folder: string) {
  const tokenizer = await loadTokenizer(folder);
  const count = tokenizer.tokenBytes.offsets.length - 1;
  for (const text of [SENTENCES[0], random.text()]) {
    const { ids, typeIds } = await tokenizer.encode(text, { pair: random.pick([undefined, "a"]), maxTokens: 20 });
    assert.ok(ids.length <= 20 && typeIds.length === ids.length && ids.every((id) => id >= 0));
    tokenizer.tidy(await tokenizer.decode([...(await tokenizer.encodeTarget(text))]));
    await tokenizer.decode(random.some(0, 4, () => random.below(count)));
  }
  return tokenizer;
}

async function using<Model extends AsyncDisposable>(loading: Promise<Model>, use: (model: Model) => Promise<unknown>) {
  await using model = await loading;
  await use(model);
}

/** Each mutated model adds graphs to the cache, which run.ts put in the working folder. */
const clearCache = () => rmSync("cache", { recursive: true, force: true });

const SENTENCE_FILES = {
  "modules.json": JSON.stringify([{ type: "models.Transformer" }, { type: "models.Pooling" }]),
  "1_Pooling/config.json": JSON.stringify({ pooling_mode: null, pooling_mode_cls_token: true }),
  "sentence_bert_config.json": JSON.stringify({ max_seq_length: 8, do_lower_case: true }),
};
const classify = (guide: steerbeam.Guide) => guide.classify(SENTENCES);
const embed = (folder: string) => using(steerbeam.loadEmbedder(folder, LOADING), (model) => model.embed(SENTENCES));
const label = (folder: string) => using(steerbeam.loadGuide(folder, LOADING), classify);
const extract = (name: string, options?: steerbeam.ExtractorOptions) =>
  using(steerbeam.loadExtractor(name, { ...LOADING, ...options }), (model) => model.extract(SENTENCES[0]));
const descriptions = { a: "This is praise.", b: "This is blame." };
const ENCODERS: Record<string, (folder: string) => Promise<void>> = {
  "bert-base": embed,
  "xlm-roberta": embed,
  roberta: label,
  distilbert: label,
  "bert-ner": (model) => extract("entities", { model }),
  "deberta-v3": (folder) => using(steerbeam.loadGuide(folder, { ...LOADING, descriptions }), classify),
  "bart-mnli": (folder) => using(steerbeam.loadGuide(folder, { ...LOADING, descriptions }), classify),
};

/** A head's settings are left for its loader to check. */
const formatOf = (kind: string) => ({ kind, version: 1, settings: z.unknown() });

/** The stored file names its base model by a relative path, which would not hold for a copy. */
async function storedHead(kind: string, name: string, use: (file: string) => Promise<unknown>) {
  const { base, settings, arrays } = await readHead(storedFile(name), formatOf(kind));
  return { kind, use, settings, arrays, base: { ...base, name: resolve(dirname(storedFile(name)), base.name) } };
}

const HEADS = await Promise.all([
  storedHead("guide", "sentences.guide", label),
  storedHead("tagger", "sentences.tagger", (file) =>
    using(steerbeam.loadTagger(file, LOADING), (tagger) => tagger.tag(SENTENCES)),
  ),
  storedHead("extractor", "years.extractor", extract),
  storedHead("copy-gate", "t5.gate", async (file) => {
    const options = { copy: await steerbeam.loadCopyGate(file), maxNewTokens: 3 };
    await using(steerbeam.loadGenerator(tinyModel("t5"), LOADING), (model) => model.generate("ferry", options));
  }),
]);

const floats = (random: Random, length: number) => Float32Array.from({ length }, random.fraction);

export const targets: Fuzzer["targets"] = {
  safetensors(random) {
    const files = filesOf(random.pick(["forms/sharded", "forms/float16", "forms/bfloat16", "models/bert"]));
    return readWeights(mutatedFolder(random, files, /safetensors/));
  },

  "pickled-model"(random) {
    const files = filesOf(random.pick(["forms/pickle-sharded", "forms/pickle-legacy"]));
    return readWeights(mutatedFolder(random, files, /^pytorch_model/));
  },

  /** Most of these files' bytes describe tensors. A zip's checksums are not read, so a change reaches its pickle. */
  pickle(random) {
    const bytes = readFileSync(fixture(`pickles/${random.pick(["zip", "legacy", "protocol-4"])}.bin`));
    return readWeights(folderOf({ "config.json": "{}", "pytorch_model.bin": mutateBytes(random, bytes) }));
  },

  adapter(random) {
    const files = filesOf(`forms/${random.pick(ADAPTERS)}`);
    const config = files["adapter_config.json"];
    const base = fixture(String(parsed(config).base_model_name_or_path).replace("tiny", "models"));
    files["adapter_config.json"] = withMembers(config, { base_model_name_or_path: base });
    return readWeights(mutatedFolder(random, files, /^adapter/));
  },

  tokenizer(random) {
    return useTokenizer(random, mutatedFolder(random, filesOf(`tokenizers/${random.pick(TOKENIZERS)}`), /./));
  },

  /** Valid tokenizers, and any text. */
  async text(random) {
    const tokenizer = random.pick(VALID_TOKENIZERS);
    const text = random.text(30);
    await Promise.all([tokenizer.encode(text), tokenizer.encodeTarget(text)]).catch(assert.ifError);
  },

  "character-map"(random) {
    const files = filesOf("tokenizers/t5");
    const file = parsed<{ normalizer: { precompiled_charsmap: string } }>(files["tokenizer.json"]);
    const map = Buffer.from(file.normalizer.precompiled_charsmap, "base64");
    file.normalizer.precompiled_charsmap = mutateBytes(random, map).toString("base64");
    return useTokenizer(random, folderOf({ ...files, "tokenizer.json": JSON.stringify(file) }));
  },

  sentencepiece(random) {
    const names = ["marian", "marian-separate", "t5-spiece", "mt5", "pegasus-spiece", "mbart50", "m2m100"];
    const files = filesOf(`tokenizers/${random.pick(names)}`);
    return useTokenizer(random, mutatedFolder(random, files, /\.(spm|model)$/));
  },

  /** A tokenizer of no known class, whose steps are all taken from its file. */
  pipeline(random) {
    const files = filesOf(`tokenizers/${random.pick(["bert-cased", "llama", "qwen2", "roberta-prefixed", "t5"])}`);
    const file = parsed(files["tokenizer.json"]);
    for (const [stage, steps] of Object.entries(STEPS)) if (!random.oneIn(3)) file[stage] = random.pick(steps);
    const changed = random.pick([...Object.keys(STEPS), "model", "added_tokens", "post_processor"]);
    files["tokenizer.json"] = JSON.stringify({ ...file, [changed]: mutateJson(random, file[changed]) });
    files["tokenizer_config.json"] = withMembers(files["tokenizer_config.json"], { tokenizer_class: "Other" });
    files["config.json"] = "{}";
    return useTokenizer(random, folderOf(files));
  },

  async chat(random) {
    const files = filesOf("tokenizers/llama");
    files["chat_template.jinja"] = mutateText(random, String(files["chat_template.jinja"]));
    const tokenizer = await useTokenizer(random, folderOf(files));
    const { ids } = await tokenizer.encodeChat({ system: random.text(2), user: random.text(30) }, { maxTokens: 90 });
    assert.ok(ids.length <= 90);
  },

  generator(random) {
    const files = filesOf(`models/${random.pick(["bart", "t5", "flan-t5", "marian", "gpt2", "llama", "qwen2"])}`);
    const folder = mutatedFolder(random, files, random.pick([/^config/, /^config/, /^generation/, /./]));
    const options = { maxNewTokens: 8, require: random.pick([[], ["ferry"]]) };
    const generate = (model: steerbeam.TextGenerator) => model.generate("The ferry left.", options);
    return using(steerbeam.loadGenerator(folder, LOADING), generate).finally(clearCache);
  },

  encoder(random) {
    const [name, use] = random.pick(Object.entries(ENCODERS));
    const files = { ...filesOf(`models/${name}`), ...(use === embed ? SENTENCE_FILES : {}) };
    return use(mutatedFolder(random, files, random.pick([/^config/, /./]))).finally(clearCache);
  },

  /** The checksum is right, so the mutation reaches the code that uses the head. */
  async head(random) {
    const { kind, use, ...head } = random.pick(HEADS);
    const part = random.pick(["base", "settings", "settings", "arrays"]);
    if (part === "base") head.base = unchecked(mutateJson(random, head.base));
    else if (part === "settings") head.settings = mutateJson(random, head.settings);
    else {
      const [name, { length }] = random.pick(Object.entries(head.arrays));
      const values = random.oneIn(3)
        ? floats(random, random.pick([length - 1, 0]))
        : floats(random, length).fill(random.pick([0, 3e38, -3e38]), random.below(2) * random.below(length));
      head.arrays = { ...head.arrays, [name]: values };
    }
    const path = join(folderOf({}), "head");
    await writeHead(path, formatOf(kind), head);
    await use(path);
  },

  /** A file reads back as it was written. A mutated one is rejected, or still has the same content. */
  async "head-file"(random) {
    const format = formatOf("guide");
    const base = { name: random.text(), digest: "0" };
    const settings: unknown = JSON.parse(JSON.stringify([random.json()]));
    const arrays = { first: floats(random, 1 + random.below(9)), second: floats(random, 1 + random.below(9)) };
    const path = join(folderOf({}), "head");
    await writeHead(path, format, { base, settings, arrays });
    async function contentOf(file: string) {
      const head = await readHead(file, format);
      return [
        head.base,
        head.settings,
        ...Object.entries(arrays).map(([name, { length }]) => head.array(name, length)),
      ];
    }
    const expected = [base, settings, ...Object.values(arrays)];
    assert.deepEqual(await contentOf(path).catch(assert.ifError), expected);
    if (random.oneIn(4)) return;
    assert.deepEqual(await contentOf(fileOf("head", mutateSafetensors(random, readFileSync(path)))), expected);
  },
};
