// Every function of the addon, with valid arguments and corrupted ones, on each instruction set. Run it with --sanitize.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  type DeviceModelOptions,
  type ModelHandle,
  maskOf,
  type NativeModelOptions,
  nativeModel,
  packQueries,
  type Query,
  rowOnShelf,
  type Shelving,
  supportedIsas,
  unpackAnswers,
} from "@steerbeam/core-native";
import { loadEmbedder, loadGenerator, type Precision } from "@steerbeam/decoding";
import { ModelProtoSchema } from "onnx-buf";
import { tinyModel } from "../../support/paths.ts";
import { type Call, caller, EDGE_FLOATS, exempt, Rejection } from "../addon-calls.ts";
import { fileOf } from "../files.ts";
import type { Fuzzer } from "../fuzzer.ts";
import { mutateNumber } from "../mutate.ts";
import type { Random } from "../random.ts";

export { unreached } from "../addon-calls.ts";
export const isRejection = (error: unknown) => error instanceof Rejection;
export const slowness = { machine: 40, model: 2, "device-model": 8, graph: 2, weights: 4 };

const SPLITTINGS = ["whitespace", "characters", "13a", "rouge", "rouge-unicode"];
const ints = (values: number[]) => Int32Array.from(values);
const range = (length: number) => Array.from({ length }, (_, index) => index);
const flag = (random: Random) => random.oneIn(2);
/** Often at the edge of a vector, a word of bits or a block. */
const size = (random: Random) => Math.max(1, random.pick([2, 8, 16, 64, 128, random.below(300)]) + random.below(3) - 1);
const tokensOf = (random: Random, length: number, vocabulary: number) =>
  ints(range(length).map(() => random.below(vocabulary)));

function floats(random: Random, length: number): Float32Array {
  const [ties, edges] = [flag(random), random.oneIn(6)];
  const value = () => (ties ? random.below(3) : 20 * random.fraction() - 10);
  return Float32Array.from({ length }, () => (edges && random.oneIn(9) ? random.pick(EDGE_FLOATS) : value()));
}

function queriesOf(random: Random, rows: number, vocabulary: number): Float64Array {
  const tokens = () => random.some(0, 5, () => random.below(vocabulary));
  const count = () => random.pick([0, 1, 4, vocabulary, vocabulary + 1]);
  const sampling = () => ({
    temperature: random.pick([1e-6, 1, 1e6]),
    topP: random.pick([0, 0.9, 1]),
    minP: random.pick([0, 0, 0.1, 1]),
    typicalP: random.pick([1, 1, 0.5, 0]),
    topK: count(),
    keep: count(),
    seed: random.below(2 ** 53),
  });
  const query = (): Query => ({
    count: count(),
    normalise: flag(random),
    penalty: { factor: random.pick([1e-6, 1.2, 1e6]), tokens: tokens() },
    banned: random.oneIn(9) ? range(vocabulary) : tokens(),
    biases: tokens().map((token) => [token, random.pick([-Infinity, -1e30, 2, 1e30])]),
    scored: tokens(),
    mask: random.oneIn(3) ? maskOf(vocabulary, () => flag(random)) : undefined,
    sampling: flag(random) ? sampling() : undefined,
  });
  const shelf = () => random.below(3);
  const onShelves = (): [number, Query | Shelving] =>
    random.below(3) ? [random.below(rows), { shelf: shelf() }] : [rowOnShelf(shelf()), query()];
  return packQueries(random.some(1, 3, () => (random.below(12) ? [random.below(rows), query()] : onShelves())));
}

function checkAnswers(packed: Float64Array): void {
  for (const { ranked } of unpackAnswers(packed)) {
    assert.ok(ranked.every(({ token }) => token >= 0));
    assert.equal(new Set(ranked.map(({ token }) => token)).size, ranked.length);
  }
}

function measureOf(random: Random): object {
  const flags = ["stem", "subsequences", "rougeL", "whitespace", "synonyms", "words"].map((name) => [
    name,
    flag(random),
  ]);
  return {
    ...Object.fromEntries(flags),
    kind: random.pick(["rouge", "bleu", "chrf", "meteor", "edits"]),
    splitting: random.pick(SPLITTINGS),
    orders: 1 + random.below(4),
    characterOrders: 1 + random.below(6),
    wordOrders: random.below(3),
    beta: 2,
    isa: random.pick(supportedIsas),
  };
}

function itemsOf(random: Random, most: number): [texts: string[], lengths: Int32Array] {
  const items = random.some(1, most, () => random.some(2, 4, () => random.text(size(random))));
  return [items.flat(), ints(items.flatMap((texts) => [texts.length, ...texts.map(({ length }) => length)]))];
}

/** Records the options with which the library loads each of its models into the addon. */
function recorded<Options>(load: (handle: ModelHandle, options: Options) => Promise<void>, record: Options[]) {
  return (handle: ModelHandle, options: Options) => {
    record.push(options);
    return load(handle, options);
  };
}

async function loadEach(precision: Precision, generators: string[]): Promise<void> {
  const options = { precision, threads: 1 };
  await (await loadEmbedder(tinyModel("bert-base"), options)).dispose();
  for (const name of generators) await (await loadGenerator(tinyModel(name), options)).dispose();
}

const CPU_MODELS: NativeModelOptions[] = [];
const DEVICE_MODELS: DeviceModelOptions[] = [];
const { loadModel, loadDeviceModel } = nativeModel;
nativeModel.loadModel = recorded(loadModel, CPU_MODELS);
nativeModel.loadDeviceModel = recorded(loadDeviceModel, DEVICE_MODELS);
await loadEach("int8", ["t5", "bart", "llama", "gpt2"]);
await loadEach("int4", ["t5", "llama"]);
await loadEach("fp32", ["t5", "llama"]);
await loadEach("fp16", ["t5", "llama"]);
for (const precision of ["int8", "fp32", "fp16"] as const) {
  await (await loadEmbedder(tinyModel("deberta-v3"), { precision, threads: 1 })).dispose();
}
Object.assign(nativeModel, { loadModel, loadDeviceModel });

/** T5, whose trees are given copy gates. */
const COPYING = CPU_MODELS[1]!;
/** Every tiny vocabulary has this many tokens. */
const VOCABULARY = 100;
const WIDTH = (JSON.parse(readFileSync(`${tinyModel("t5")}/config.json`, "utf8")) as { d_model: number }).d_model;

async function encode(random: Random, call: Call, handle: ModelHandle): Promise<void> {
  const lengths = random.some(1, 3, () => 1 + random.below(40));
  const positions = ints(lengths.flatMap(range));
  const tokens = tokensOf(random, positions.length, VOCABULARY);
  const inputs = { tokens, positions, types: new Int32Array(tokens.length), shiftedTokens: tokens, picked: ints([]) };
  await call("encode", handle, ints(lengths), inputs);
}

/** Grows two trees. After a rejected call, the model must still serve the next. */
async function decode(random: Random, call: Call, handle: ModelHandle, copies: boolean): Promise<void> {
  const lengths = [1 + random.below(40), 1 + random.below(3)];
  const gates = copies && flag(random) ? [floats(random, 3 * WIDTH + 1), undefined] : undefined;
  await call(
    "openTrees",
    handle,
    ints([0, 1]),
    ints(lengths),
    tokensOf(random, lengths[0]! + lengths[1]!, VOCABULARY),
    gates,
  );
  const rejections: unknown[] = [];
  const attempt = (calling: Promise<unknown>) => calling.catch((error: unknown) => rejections.push(error));
  for (let slots = 0; slots < 9; ) {
    const fresh = random.some(1, 6, () => slots++);
    const rows = [0, 1].flatMap((tree) =>
      fresh.map((slot) => [tree, random.below(VOCABULARY), slot, random.below(slot + 1) - 1]),
    );
    const queries = queriesOf(random, rows.length, VOCABULARY);
    await attempt(
      call<Float64Array>("step", handle, ints(rows.flat()), ints(range(rows.length)), queries).then(checkAnswers),
    );
    if (copies && flag(random))
      await attempt(call("observe", handle, tokensOf(random, 5, VOCABULARY), tokensOf(random, 3, VOCABULARY)));
  }
  await call("stepReport", handle);
  await call("closeTree", handle, random.below(3));
  if (rejections.length > 0) throw rejections.find((error) => !isRejection(error)) ?? rejections[0];
}

/** Reads one prompt in parts, and copies the start of it for another. */
async function readPrompts(random: Random, call: Call, handle: ModelHandle): Promise<void> {
  const length = 2 + random.below(50);
  for (const [tree, shared] of [0, random.below(length)].entries()) {
    await call("startPrompt", handle, tree, length, 0, shared);
    const first = random.below(length - shared);
    for (const count of [first, length - shared - first]) {
      await call("readPrompts", handle, ints([tree]), ints([count]), tokensOf(random, count, VOCABULARY));
    }
    await call("step", handle, ints([tree, 1, 0, -1]), ints([0]), queriesOf(random, 1, VOCABULARY)).finally(() =>
      call("keepPrompt", handle, tree),
    );
  }
}

async function useModel(
  random: Random,
  options: NativeModelOptions | DeviceModelOptions,
  rarity: number,
): Promise<void> {
  const call = caller(random, rarity);
  const handle = await call<ModelHandle>("createModel");
  try {
    const settings = { ...options, threads: random.pick([1, 1, 2]), isa: random.pick(supportedIsas) };
    await call("folder" in options ? "loadDeviceModel" : "loadModel", handle, settings);
    if (options.layers === 0 || random.oneIn(20)) await encode(random, call, handle);
    else if (options.prompt && "weights" in options && flag(random)) await readPrompts(random, call, handle);
    else await decode(random, call, handle, "weights" in options && options.weights === COPYING.weights);
    await call("disposeModel", handle);
  } finally {
    await nativeModel.disposeModel(handle);
  }
}

function mutateGraph(random: Random, bytes: Uint8Array): Uint8Array {
  const model = fromBinary(ModelProtoSchema, bytes);
  const [node, other] = [random.pick(model.graph!.node), random.pick(model.graph!.node)];
  const attribute = node.attribute[random.below(node.attribute.length)];
  if (!attribute || random.oneIn(5))
    node.input[random.below(node.input.length + 1)] = random.pick([other.output[0]!, "tokens", ""]);
  else if (attribute.f !== 0) attribute.f = random.pick(EDGE_FLOATS);
  else attribute.i = BigInt.asIntN(64, BigInt(Math.trunc(mutateNumber(random, Number(attribute.i)))));
  return toBinary(ModelProtoSchema, model);
}

export const targets: Fuzzer["targets"] = {
  async select(random) {
    const [rows, vocabulary] = [1 + random.below(3), random.pick([1, 9]) * size(random)];
    const queries = queriesOf(random, rows, vocabulary);
    const logits = floats(random, rows * vocabulary);
    checkAnswers(await caller(random)("select", logits, vocabulary, queries, random.pick(supportedIsas)));
  },

  async banks(random) {
    const [count, banks] = [size(random), 1 + random.below(9)];
    const scores = Float64Array.from(floats(random, count));
    const chosen = await caller(random)<Int32Array>(
      "allocateBanks",
      scores,
      tokensOf(random, count, banks),
      banks,
      size(random),
    );
    assert.equal(new Set(chosen).size, chosen.length);
  },

  async matcher(random) {
    const call = caller(random, 6);
    const patterns = random.some(1, 9, () => new TextEncoder().encode(`a${random.text(4)}`));
    const bytes = Uint8Array.from(patterns.flatMap((pattern) => [...pattern, ...pattern]));
    const fields = ints(
      patterns.flatMap(({ length }) => [length, random.below(3), random.below(2), random.below(2), random.below(3)]),
    );
    const folds = ints(flag(random) ? [65, 97, 0xcb, 0xeb] : []);
    const matcher = await call("PhraseMatcher", bytes, fields, tokensOf(random, 6, 3), ints([65, 91, 97, 123]), folds);
    let state = random.below(2);
    for (const piece of random.some(1, 5, () => random.pick(patterns))) {
      state = await call<number>("PhraseMatcher.advance", matcher, state, piece, random.below(2), piece.length);
    }
    await call("PhraseMatcher.describe", matcher, state);
    await call("PhraseMatcher.confirmed", matcher, state);
  },

  /** Tables that no compiler would write: with cycles of any kind, and budgets that cannot be met. */
  async grammar(random) {
    const call = caller(random, 25);
    const pieces = random.some(1, 40, () =>
      Buffer.from(random.pick(["a", "é", random.text(2)])).subarray(random.below(2)),
    );
    const offsets = ints(range(pieces.length + 1).map((count) => Buffer.concat(pieces.slice(0, count)).length));
    const trie = await call(
      "createTokenTrie",
      Uint8Array.from(Buffer.concat(pieces)),
      offsets,
      pieces.length + 1,
      ints([0]),
    );
    const sets = ints([1, 0, 0x10ffff, 2, 97, 97, 0xe9, 0xe9, 1, 32, random.pick([126, 0x3000]), 0]);
    const edges = random.some(4, 20, () => {
      const [from, kind] = [1 + random.below(4), random.pick([0, 0, 0, 1, 2])];
      const what = kind === 2 && !random.oneIn(30) ? random.below(from) : random.below(4);
      return [from, random.below(5), kind, what, random.below(kind === 2 ? 4 : 2), 1 + random.below(12)];
    });
    const matcher = await call("TokenMatcher", trie, sets, ints(edges.flat()));
    await call("TokenMatcher.weight", matcher, random.below(6));
    let state = await call<number>("TokenMatcher.start", matcher, 1 + random.below(4));
    for (let step = 0; step < 3 && state >= 0; step++) {
      for (const method of ["alike", "isClosed", "owed", "finishingToken", "run"]) {
        await call(`TokenMatcher.${method}`, matcher, state);
      }
      await call("TokenMatcher.mask", matcher, state, flag(random) ? undefined : random.below(5));
      state = await call<number>("TokenMatcher.advance", matcher, state, random.below(pieces.length + 1));
    }
    await call("TokenMatcher.size", matcher);
  },

  async copier(random) {
    const call = caller(random, 3);
    const [count, vocabulary] = [size(random), size(random)];
    const [width, heads, headSize] = [1 + random.below(9), 1 + random.below(9), 1 + random.below(9)];
    const gate = floats(random, flag(random) ? 3 * width + 1 : 0);
    const source = [
      tokensOf(random, count, vocabulary),
      floats(random, count * width),
      floats(random, 2 * count * heads * headSize),
    ];
    const copier = await call("Copier", ...source, heads, 0.5, gate);
    const row = [heads * headSize, width, width, vocabulary].map((length) => floats(random, length));
    if (gate.length > 0) await call("Copier.mix", copier, ...row, random.pick(supportedIsas));
    else await call("Copier.observe", copier, ...row, random.below(vocabulary));
  },

  async measure(random) {
    const call = caller(random);
    const [measure, items] = [measureOf(random), itemsOf(random, 20)];
    if (flag(random)) await call("measureNow", measure, ...items);
    else await call("measureLater", measure, ...items, 1 + random.below(3));
  },

  async prepared(random) {
    const call = caller(random, 4);
    const score = await call("prepareMeasure", measureOf(random), ...itemsOf(random, 1));
    for (const _ of range(3)) await call("prepareMeasure.result", score, random.text(size(random)));
  },

  async split(random) {
    const word = () =>
      random.some(0, 9, () => random.pick(["a", "e", "y", "s", "l", "b", "ing", "ed", "ation", "ful"]));
    const text = random.text(40) + random.some(0, 9, () => word().join("")).join(" ");
    await caller(random)("splitTokens", text, random.pick(SPLITTINGS), flag(random));
  },

  async resample(random) {
    const width = 1 + random.below(5);
    const rows = Float64Array.from(floats(random, width * random.below(20)));
    await caller(random)("resampleSums", rows, width, flag(random), 1 + random.below(20), random.below(2 ** 31));
  },

  async pack(random) {
    const [outputs, inputs] = [1 + random.below(40), size(random)];
    const biases = floats(random, flag(random) ? outputs : 0);
    await caller(random)("packMatrix", floats(random, outputs * inputs), outputs, inputs, biases, random.pick([8, 4]));
    await caller(random)("packFloats", floats(random, outputs * inputs), outputs, inputs);
  },

  model: (random) => useModel(random, random.pick(CPU_MODELS), 8),
  "device-model": (random) => useModel(random, random.pick(DEVICE_MODELS), 8),

  /** A cached graph with one node changed. */
  graph(random) {
    const options = random.pick(CPU_MODELS);
    const graph = options.layers > 0 && flag(random) ? "stepGraph" : "sequenceGraph";
    return useModel(random, { ...options, [graph]: mutateGraph(random, options[graph]) }, 1e9);
  },

  /** Cached weights with some spans overwritten. */
  weights(random) {
    const options = random.pick(CPU_MODELS);
    const bytes = readFileSync(options.weights);
    for (const at of random.some(1, 20, () => random.below(bytes.length))) {
      bytes.subarray(at, at + size(random)).fill(random.pick([0, 0x7f, 0x80, 0xff]));
    }
    return useModel(random, { ...options, weights: fileOf("weights", bytes) }, 1e9);
  },

  async machine(random) {
    const { library, sequenceGraph } = CPU_MODELS[0]!;
    await caller(random)("disableTelemetry", random.json());
    await caller(random)("loadLibrary", nativeModel.createModel(), library);
    await assert.rejects(caller(random)("probeCuda", nativeModel.createModel(), library, sequenceGraph), Rejection);
    exempt("probeCuda");
    await caller(random, 4)(
      "measureLimits",
      1 + random.below(2),
      1 + random.below(2 ** 18),
      random.pick(["int8", "fp32"]),
    );
  },
};
