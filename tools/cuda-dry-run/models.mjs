// The half of the dry run that has the stand-in loaded: each tiny checkpoint, in fp16, on the CUDA provider.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { packQueries } from "@steerbeam/core-native";
import { resolveCheckpoint } from "../../packages/decoding/dist/checkpoint/index.js";
import { loadEncoderEngine, loadGeneratorEngine } from "../../packages/decoding/dist/runtime/load.js";

const GENERATORS = ["bart", "bart-untied", "flan-t5", "gpt2", "llama", "llama-biased", "marian", "qwen2", "t5"];
const ENCODERS = {
  "bart-mnli": "sequence",
  bert: "sequence",
  "bert-ner": "tokens",
  distilbert: "sequence",
  roberta: "hidden",
};
const [TO_DEVICE, TO_HOST, WITHIN_DEVICE] = [1, 2, 3];

/** The bytes that the provider copies during `work`, by direction. */
async function copiesDuring(work) {
  truncateSync(process.env.STAND_IN_LOG);
  await work();
  const bytes = [0, 0, 0, 0];
  for (const [, kind, size] of readFileSync(process.env.STAND_IN_LOG, "utf8").matchAll(/(\d) (\d+)/g))
    bytes[kind] += Number(size);
  return bytes;
}

/** Checks that every node that `use` runs is on the provider. */
async function placed(name, load, use) {
  const traces = mkdtempSync(join(process.argv[2], "traces-"));
  const folder = fileURLToPath(new URL(`../../packages/decoding/test/fixtures/models/${name}`, import.meta.url));
  const options = { precision: "fp16", device: "cuda", threads: 1, profilePrefix: join(traces, "trace") };
  const engine = await load(await resolveCheckpoint(folder), options);
  const result = await use(engine).finally(() => engine.dispose());
  const events = readdirSync(traces).flatMap((file) => JSON.parse(readFileSync(join(traces, file), "utf8")));
  const nodes = new Map(
    events.filter((event) => event.name.endsWith("_kernel_time")).map(({ name, args }) => [name, args]),
  );
  const strays = [...nodes].filter(
    ([, { provider, op_name }]) => provider !== "CUDAExecutionProvider" || /^Memcpy/.test(op_name),
  );
  assert.deepEqual(strays, []);
  return { "nodes on the provider": nodes.size, ...result };
}

/** Two trees, a token further at each step, while the tables grow. */
async function decode(engine) {
  await Promise.all([engine.open(0, Int32Array.of(5, 6, 7)), engine.open(1, new Int32Array(40).fill(8))]);
  // The zeros that come back all tie, and a query that ranked them would ask again and again.
  const queries = packQueries([0, 1].map((row) => [row, { count: 0, banned: [3], scored: [4] }]));
  const stepAt = async (slot) => {
    const rows = Int32Array.of(0, 5, slot, slot - 1, 1, 6, slot, slot - 1);
    const copied = await copiesDuring(() => engine.step({ rows, outputs: Int32Array.of(0, 1), queries }));
    assert.equal(copied[TO_HOST], engine.transfers().bytesFromDevice);
    return copied;
  };
  const first = await stepAt(0);
  for (let slot = 1; slot < 99; slot++) await stepAt(slot);
  const last = await stepAt(99);
  assert.equal(last[TO_HOST], first[TO_HOST]);
  // Were a table not written in place, a larger one would make the same step copy more.
  for (let tree = 2; tree < 12; tree++) await engine.open(tree, new Int32Array(150).fill(8));
  assert.equal((await stepAt(99))[WITHIN_DEVICE], last[WITHIN_DEVICE]);
  // The count of candidates, 8 bytes, is an input that the provider reads on the host.
  assert.equal(last[TO_DEVICE], engine.transfers().bytesToDevice - 8);
  return { "bytes back": last[TO_HOST], "bytes sent": last[TO_DEVICE] };
}

async function encode(engine) {
  await engine.run(
    [
      [0, 5, 2],
      [0, 5, 6, 7, 2],
    ].map((ids) => ({ ids: Int32Array.from(ids), typeIds: new Int32Array(ids.length) })),
  );
}

const report = {};
for (const name of GENERATORS) report[name] = await placed(name, loadGeneratorEngine, decode);
for (const [name, kind] of Object.entries(ENCODERS)) {
  report[name] = await placed(name, (checkpoint, options) => loadEncoderEngine(checkpoint, { kind }, options), encode);
}
console.table(report);
