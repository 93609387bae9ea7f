// Time and memory against the number of rows, locally and through the queue. The model writes two tokens a row, so that
// what is measured is mostly the handling of rows. It reads /proc, so it needs Linux.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixtureModel, jsonLines, madeUpRows } from "../../packages/cli/test/datasets/support.mjs";
import { markdownTable } from "../support/table.mjs";

const MODEL = ["--model", fixtureModel("bart")];
const RUN = [
  "generate",
  ...MODEL,
  "--input",
  "in.jsonl",
  "--beams",
  "1",
  "--min-new-tokens",
  "0",
  "--max-new-tokens",
  "2",
];
const TICKS_A_SECOND = 100;
/** A field that is only carried, so that a row has 2 kB. */
const REFERENCE = "A sentence of the kind that a row has. ".repeat(50);

function usageOf(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11).map(Number);
  const [, kilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  return { cpu: (user + system) / TICKS_A_SECOND, mb: kilobytes / 1024 };
}

async function measured(shop, args) {
  const start = performance.now();
  const env = { NODE_OPTIONS: `--import=${new URL("usage.mjs", import.meta.url)}` };
  const { status, stderr } = await shop.run([...RUN, "--overwrite", ...args], { env });
  assert.equal(status, 0, stderr);
  return { ...JSON.parse(stderr.trim().split("\n").at(-1)), wall: (performance.now() - start) / 1000 };
}

async function throughQueue(shop) {
  const redis = await shop.redis({ persistent: true });
  const { pid } = (await shop.worker(redis.url, MODEL)).child;
  const [model] = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ");
  const generate = await measured(shop, ["--queue", redis.url, "--output", "queued.jsonl"]);
  const usage = {
    "queue: generate": generate,
    "queue: worker": usageOf(pid),
    "queue: its model": usageOf(model),
    "queue: Redis": usageOf(redis.server.child.pid),
  };
  await shop.killAll();
  return usage;
}

export async function scale(shop, sizes) {
  const runs = [];
  await shop.run(["generate", "Builds the graphs.", ...MODEL, "--threads", "1"]);
  for (const size of sizes) {
    shop.write("in.jsonl", jsonLines(madeUpRows(size).map(({ id, source }) => ({ id, source, reference: REFERENCE }))));
    const local = await measured(shop, ["--threads", "1", "--output", "local.jsonl"]);
    console.error(`${size} rows, locally: ${JSON.stringify(local)}`);
    runs.push({ "local generate": local, ...(await throughQueue(shop)) });
    console.error(`${size} rows, through the queue: ${JSON.stringify(runs.at(-1)["queue: generate"])}`);
    const [one, other] = ["local", "queued"].map((name) => readFileSync(shop.path(`${name}.jsonl`)));
    assert.ok(one.equals(other), "The queue's output differs from the local one.");
  }
  const table = Object.keys(runs[0]).map((name) => {
    const cells = sizes.flatMap((size, index) => [
      [`CPU s, ${size} rows`, runs[index][name].cpu.toFixed(1)],
      [`wall s, ${size} rows`, runs[index][name].wall?.toFixed(1)],
      [`peak MB, ${size} rows`, runs[index][name].mb.toFixed(0)],
    ]);
    const slope = (runs.at(-1)[name].cpu - runs[0][name].cpu) / (sizes.at(-1) - sizes[0]);
    return { process: name, ...Object.fromEntries(cells), "CPU ms a further row": (1000 * slope).toFixed(2) };
  });
  return markdownTable(table);
}
