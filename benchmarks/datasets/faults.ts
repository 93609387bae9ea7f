// Runs that are killed in several ways, each compared with one that was not.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import {
  fixtureModel,
  jsonLines,
  madeUpRows,
  randomFrom,
  until,
  type Workshop,
} from "../../packages/cli/test/datasets/support.mjs";

const KILLS = 20;
const MODEL = ["--model", fixtureModel("bart")];
const SAMPLED = ["generate", ...MODEL, "--input", "in.jsonl", "--sample", "--max-new-tokens", "12"];
const CRASHING = new URL("../../packages/cli/test/datasets/crash-on-row.mjs", import.meta.url);

/** The run's record, once it has one. */
const recordOf = (shop: Workshop, output: string) =>
  JSON.parse(shop.read(`${output}.resume`) || "{}") as { seed?: number; progress?: { rows: number } };

/** Every fourth kill comes while the run starts up, and the others up to 0.3 s after it begins to write. */
export async function kills(shop: Workshop): Promise<string> {
  const rows = 4000;
  shop.write("in.jsonl", jsonLines(madeUpRows(rows)));
  const random = randomFrom(20);
  const args = [...SAMPLED, "--threads", "1", "--output", "killed.jsonl", "--resume"];
  const changed = () => statSync(shop.path("killed.jsonl"), { throwIfNoEntry: false })?.mtimeMs;
  const saved: number[] = [];
  for (let kill = 0; kill < KILLS; kill++) {
    const before = changed();
    const run = shop.start(args);
    if (kill % 4 > 0) await until(() => changed() !== before, "output", 1e6);
    await sleep((kill % 4 > 0 ? 300 : 600) * random());
    assert.equal((await run.kill()).status, "SIGKILL");
    saved.push(recordOf(shop, "killed.jsonl").progress?.rows ?? 0);
  }
  assert.equal((await shop.run(args)).status, 0);
  const { seed } = recordOf(shop, "killed.jsonl");
  const uninterrupted = await shop.run([...SAMPLED, "--threads", "1", "--seed", String(seed), "--json"]);
  assert.ok(shop.read("killed.jsonl") === uninterrupted.stdout, "The resumed run differs from the uninterrupted one.");
  return `${rows} sampled rows with no --seed, killed with ${saved.join(", ")} saved: byte for byte the uninterrupted run.`;
}

/** Whenever a worker dies, another is started, as a service manager would do. */
export async function outages(shop: Workshop): Promise<string> {
  const rows = madeUpRows(2000).with(1500, { id: "bad", source: "OUTAGE" });
  shop.write("in.jsonl", jsonLines(rows));
  const args = [...SAMPLED, "--seed", "1"];
  const local = (await shop.run([...args, "--threads", "1", "--json"])).stdout.split("\n");
  const redis = await shop.redis({ persistent: true });
  const workers: ReturnType<Workshop["start"]>[] = [];
  let [deaths, over] = [0, false];
  const keepUp = async (index: number) => {
    while (!over) {
      const env = { NODE_OPTIONS: `--import=${CRASHING}` };
      workers[index] = shop.start(["worker", ...MODEL, "--threads", "1", "--queue", redis.url], { env });
      await workers[index].ended;
      deaths++;
    }
  };
  const kept = [0, 1].map(keepUp);
  await until(() => workers.every(({ stderr }) => stderr.includes("Serving")), "the workers", 1e6);
  const queued = [...args, "--queue", redis.url, "--output", "queued.jsonl", "--resume"];
  const past = (count: number) =>
    until(() => shop.read("queued.jsonl").split("\n").length > count, `${count} rows`, 1e6);
  let run = shop.start(queued);
  await past(50);
  await workers[0]!.kill();
  await past(400);
  await redis.server.kill();
  await sleep(2000);
  await redis.start();
  await past(800);
  assert.equal((await run.kill()).status, "SIGKILL");
  run = shop.start(queued);
  const { status } = await run.ended;
  const crashes = deaths - 1;
  over = true;
  await shop.killAll();
  await Promise.all(kept);
  const lines = shop.read("queued.jsonl").split("\n");
  assert.equal(status, 1);
  assert.equal((JSON.parse(lines[1500]!) as { error: { code: string } }).error.code, "WORKER_CRASHED");
  assert.deepEqual(lines.toSpliced(1500, 1), local.toSpliced(1500, 1));
  return (
    `${rows.length} rows through two workers, with a worker, Redis and the run itself killed: equal to a local run, ` +
    `but for one row that took down ${crashes} whole workers and then failed alone.`
  );
}
