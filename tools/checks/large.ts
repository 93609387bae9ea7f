// Builds and runs a seeded model of 4 billion parameters, from bf16 shards, in int8. It needs 14 GB of disk, and fails if the
// process's memory passes 1.5 times the model's size in int8.
//
//   npx tsx tools/checks/large.ts [--threads N]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadGenerator } from "@steerbeam/decoding";
import { llama, sizeOf, writeCheckpoint } from "../gpu-kit/checkpoints.ts";
import { DEFAULT_THREADS, numberFlag, withDefault } from "../support/flags.ts";
import { sum } from "../support/statistics.ts";
import { markdownTable } from "../support/table.ts";
import { cpuSeconds, peakBytes } from "../support/usage.ts";

const MOST = 1.5;

const { values: flags } = parseArgs({ options: { threads: withDefault(DEFAULT_THREADS) } });
const shape = llama("Llama 4B", [152_064, 2560, 32, 38]);
const parameters = sum(Object.values(shape.tensors).map(sizeOf));
const work = mkdtempSync(join(tmpdir(), "steerbeam-large-"));
process.env.STEERBEAM_CACHE = join(work, "cache");
try {
  const folder = writeCheckpoint(work, shape, { type: "bfloat16", shards: 3 });
  const started = cpuSeconds();
  await using model = await loadGenerator(folder, { threads: numberFlag("threads", flags.threads) });
  const [building, seconds] = [peakBytes(), cpuSeconds() - started];
  const { tokens } = await model.generate("The ferry left at noon.", { minNewTokens: 8, maxNewTokens: 8 });
  const gigabytes = (bytes: number) => (bytes / 1e9).toFixed(2);
  const row = {
    "parameters, billions": gigabytes(parameters),
    "first load, CPU s": seconds.toFixed(0),
    "its peak, GB": gigabytes(building),
    tokens,
    "peak after those, GB": gigabytes(peakBytes()),
  };
  console.log(markdownTable([row]));
  if (peakBytes() > MOST * parameters) process.exitCode = 1;
} finally {
  rmSync(work, { recursive: true });
}
