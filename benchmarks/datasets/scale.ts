// Time and memory against the number of rows, locally and through the queue. The model writes two tokens a row, so that
// what is measured is mostly the handling of rows. It reads /proc, so it needs Linux.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { fixtureModel, jsonLines, madeUpRows, type Workshop } from "../../packages/cli/test/datasets/support.mjs";
import { compile } from "../../tools/support/compile.ts";
import { markdownTable } from "../../tools/support/table.ts";
import { residentBytes } from "../../tools/support/usage.ts";

/** CPU and wall time in seconds, and peak memory. */
interface Usage {
  readonly cpu: number;
  readonly wall?: number;
  readonly mb: number;
}

const MODEL = ["--model", fixtureModel("bart")];
const RUN = ["generate", ...MODEL, ..."--input in.jsonl --beams 1 --min-new-tokens 0 --max-new-tokens 2".split(" ")];
const TICKS_PER_SECOND = 100;
/** A field that is only passed through, so that a row has 2 kB. */
const REFERENCE = "A sentence of the kind that a row has. ".repeat(50);

function usageOf(pid: number): Usage {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11).map(Number);
  return { cpu: (user! + system!) / TICKS_PER_SECOND, mb: residentBytes(pid, "VmHWM")! / 2 ** 20 };
}

async function measured(shop: Workshop, args: string[]): Promise<Usage> {
  const env = { NODE_OPTIONS: `--import=${pathToFileURL(compile("benchmarks/datasets/usage.ts"))}` };
  const start = performance.now();
  const { status, stderr } = await shop.run([...RUN, "--overwrite", ...args], { env });
  assert.equal(status, 0, stderr);
  return { ...(JSON.parse(stderr.trim().split("\n").at(-1)!) as Usage), wall: (performance.now() - start) / 1000 };
}

async function throughQueue(shop: Workshop): Promise<Record<string, Usage>> {
  const redis = await shop.redis({ persistent: true });
  const pid = (await shop.worker(redis.url, MODEL)).child.pid!;
  const [model] = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ");
  const generate = await measured(shop, ["--queue", redis.url, "--output", "queued.jsonl"]);
  const usage = {
    "queue: generate": generate,
    "queue: worker": usageOf(pid),
    "queue: its model": usageOf(Number(model)),
    "queue: Redis": usageOf(redis.server.child.pid!),
  };
  await shop.killAll();
  return usage;
}

export async function scale(shop: Workshop, sizes: readonly number[]): Promise<string> {
  const runs: Record<string, Usage>[] = [];
  await shop.run(["generate", "Builds the graphs.", ...MODEL, "--threads", "1"]);
  for (const size of sizes) {
    shop.write("in.jsonl", jsonLines(madeUpRows(size).map(({ id, source }) => ({ id, source, reference: REFERENCE }))));
    const local = await measured(shop, ["--threads", "1", "--output", "local.jsonl"]);
    console.error(`${size} rows, locally: ${JSON.stringify(local)}`);
    runs.push({ "local generate": local, ...(await throughQueue(shop)) });
    console.error(`${size} rows, through the queue: ${JSON.stringify(runs.at(-1)!["queue: generate"])}`);
    const outputOf = (name: string) => readFileSync(shop.path(`${name}.jsonl`));
    assert.ok(outputOf("local").equals(outputOf("queued")), "The queue's output differs from the local one.");
  }
  const table = Object.keys(runs[0]!).map((name) => {
    const usages = runs.map((run) => run[name]!);
    const cells = usages.flatMap(({ cpu, wall, mb }, index): [string, string | undefined][] => [
      [`CPU s, ${sizes[index]} rows`, cpu.toFixed(1)],
      [`wall s, ${sizes[index]} rows`, wall?.toFixed(1)],
      [`peak MB, ${sizes[index]} rows`, mb.toFixed(0)],
    ]);
    const slope = (usages.at(-1)!.cpu - usages[0]!.cpu) / (sizes.at(-1)! - sizes[0]!);
    return { process: name, ...Object.fromEntries(cells), "CPU ms a further row": (1000 * slope).toFixed(2) };
  });
  return markdownTable(table);
}
