// Each tiny checkpoint on the CUDA provider, in fp16 and fp32: where its nodes run, and what a step copies.
import assert from "node:assert/strict";
import { packQueries } from "@steerbeam/core-native";
import { loadEncoderEngine, loadGeneratorEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import { tinyModel } from "../support/paths.ts";
import { markdownTable, type TableRow } from "../support/table.ts";
import { during, tracing } from "./observe.ts";

const GENERATORS = ["bart", "bart-untied", "flan-t5", "gpt2", "llama", "llama-biased", "marian", "qwen2", "t5"];
const ENCODERS = {
  "bart-mnli": "sequence",
  bert: "sequence",
  "bert-ner": "tokens",
  distilbert: "sequence",
  roberta: "hidden",
} as const;

type Loading = Parameters<typeof loadGeneratorEngine>;

/** Two trees, a token further at each step, while the tables grow and pages move. */
async function decode(...loading: Loading): Promise<TableRow> {
  const engine = await loadGeneratorEngine(...loading);
  await Promise.all([engine.open(0, Int32Array.of(5, 6, 7)), engine.open(1, new Int32Array(40).fill(8))]);
  // The zeros that come back all tie, and a query that ranked them would ask again and again.
  const queries = packQueries([0, 1].map((row) => [row, { count: 0, banned: [3], scored: [4] }]));
  const stepAt = async (slot: number) => {
    const rows = Int32Array.of(0, 5, slot, slot - 1, 1, 6, slot, slot - 1);
    const copied = await during(() => engine.step({ rows, outputs: Int32Array.of(0, 1), queries }));
    assert.equal(copied.toHost, engine.report().bytesFromDevice);
    return copied;
  };
  await stepAt(0);
  const first = await stepAt(1);
  for (let slot = 2; slot < 99; slot++) await stepAt(slot);
  const last = await stepAt(99);
  assert.equal(last.toHost, first.toHost);
  assert.equal(last.toDevice, engine.report().bytesToDevice);
  // Were a table not written in place, a step over more pages would copy them too: 64 tokens each, of 2 bytes or more.
  const growth = last.withinDevice - first.withinDevice;
  assert.ok(growth < 64 * 2, `A late step copies ${growth} bytes more within the device than an early one.`);
  engine.close(0);
  await engine.open(2, new Int32Array(150).fill(8));
  await engine.dispose();
  return { "bytes back": last.toHost, "bytes sent": last.toDevice };
}

async function encode(kind: "sequence" | "tokens" | "hidden", ...[checkpoint, options]: Loading): Promise<TableRow> {
  const engine = await loadEncoderEngine(checkpoint, { kind }, options);
  await engine.run(
    [Int32Array.of(0, 5, 2), Int32Array.of(0, 5, 6, 7, 2)].map((ids) => ({ ids, typeIds: new Int32Array(ids.length) })),
  );
  await engine.dispose();
  return {};
}

const uses = [
  ...GENERATORS.map((name) => [name, decode] as const),
  ...Object.entries(ENCODERS).map(([name, kind]) => [name, encode.bind(undefined, kind)] as const),
];
const rows: TableRow[] = [];
for (const [model, use] of uses) {
  for (const precision of ["fp16", "fp32"] as const) {
    const { profilePrefix, read } = tracing();
    const found = await use(await resolveCheckpoint(tinyModel(model)), {
      precision,
      device: "cuda",
      threads: 1,
      profilePrefix,
    });
    const nodes = read().flat();
    const strays = nodes.filter(
      ({ args }) => args.provider !== "CUDAExecutionProvider" || /^Memcpy/.test(args.op_name),
    );
    assert.deepEqual(strays, []);
    rows.push({ model, precision, "nodes on the provider": new Set(nodes.map(({ name }) => name)).size, ...found });
  }
}
console.log(markdownTable(rows));
