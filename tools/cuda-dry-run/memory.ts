// Counts the device's bytes for a batch of uneven inputs at BART-large's shape, and then gives the device too little.
import assert from "node:assert/strict";
import { tmpdir } from "node:os";
import { packQueries } from "@steerbeam/core-native";
import { loadGeneratorEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import { SHAPES, writeCheckpoint } from "../gpu-kit/checkpoints.ts";
import { sum } from "../support/statistics.ts";
import { markdownTable } from "../support/table.ts";
import { during, tracing } from "./observe.ts";

const [BEAMS, STEPS] = [4, 25];
const LENGTHS = Array.from({ length: 32 }, (_, input) => 1024 - 28 * input);

const checkpoint = await resolveCheckpoint(writeCheckpoint(tmpdir(), SHAPES.full[0]));
const options = { precision: "fp16", device: "cuda", threads: 1 } as const;
type Engine = Awaited<ReturnType<typeof loadGeneratorEngine>>;

const open = (engine: Engine, tree: number) => engine.open(tree, new Int32Array(LENGTHS[tree]!).fill(8));

/** Beams that never merge, which is the most that a search keeps. */
function step(engine: Engine, trees: readonly number[], depth: number) {
  const slots = Array.from({ length: BEAMS }, (_, beam) => depth * BEAMS + beam);
  const rows = trees.flatMap((tree) => slots.map((slot) => [tree, 5, slot, Math.max(slot - BEAMS, -1)]));
  const queries = packQueries(rows.map((_, row) => [row, { count: 0 }]));
  return engine.step({ rows: Int32Array.from(rows.flat()), outputs: Int32Array.from(rows.keys()), queries });
}

const { profilePrefix, read } = tracing();
let engine!: Engine;
const loaded = await during(async () => {
  engine = await loadGeneratorEngine(checkpoint, { ...options, profilePrefix });
});
const { peak } = await during(async () => {
  for (const tree of LENGTHS.keys()) await open(engine, tree);
  for (let depth = 0; depth < STEPS; depth++) await step(engine, [...LENGTHS.keys()], depth);
});
const { cacheBytes, cacheBytesRead } = engine.report();
const needed = engine.valueBytes * engine.facts.keyValueWidth.tree * (sum(LENGTHS) + LENGTHS.length * BEAMS * STEPS);
await engine.dispose();
// A Reshape or an Identity is a view, and a ScatterND writes in place.
const ofAttention = read(/step/)
  .at(-1)!
  .filter(({ name, args }) => name.startsWith("attention/") && !/Reshape|Identity|ScatterND/.test(args.op_name));
const counts = {
  "K/V that the inputs need": needed,
  "K/V that the last step reads": cacheBytesRead,
  "all that its attention layers write": sum(ofAttention.map(({ args }) => Number(args.output_size))),
  "the tables": cacheBytes,
  "the peak, less the loaded model": peak - loaded.peak,
};
console.log(
  `\n${markdownTable(Object.entries(counts).map(([what, bytes]) => ({ what, MB: (bytes / 1e6).toFixed(0), "of the need": (bytes / needed).toFixed(2) })))}`,
);

// With room for about half, opening must fail as a lack of memory, and closing some trees must make room again.
process.env.STAND_IN_MEMORY = String(loaded.peak + needed / 2 + 4e8);
engine = await loadGeneratorEngine(checkpoint, options);
let opened = 0;
await assert.rejects(
  async () => {
    for (; opened < LENGTHS.length; opened++) await open(engine, opened);
  },
  { code: "OUT_OF_MEMORY" },
);
const trees = [...LENGTHS.keys()].slice(0, opened);
for (const tree of trees.splice(0, Math.ceil(opened / 2))) engine.close(tree);
await open(engine, opened);
await step(engine, [...trees, opened], 0);
await engine.dispose();
console.log(
  `\nWith too little memory, ${opened} inputs opened, the next was refused, and it ran once others had closed.`,
);
