import { appendFileSync, copyFileSync, cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { differences, runFingerprint } from "../../src/generate/fingerprint.js";
import { addGenerationFlags } from "../../src/generate/flags.js";
import { fixtureModel, jsonLines, madeUpRows, randomFrom, until, Workshop } from "./support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());
vi.stubEnv("STEERBEAM_CACHE", shop.path("cache"));

const rows = madeUpRows(400).map((row, index) => (index % 150 === 0 ? { ...row, source: "" } : row));
const MODEL = ["generate", "--model", fixtureModel("bart"), "--threads", "1", "--max-new-tokens", "8"];
const ALL = [...MODEL, "--input", "in.jsonl", "--sample"];
const recordOf = (output) => JSON.parse(shop.read(`${output}.resume`) || '{"progress": {"rows": 0}}');

let unbroken = "";
beforeAll(async () => {
  shop.write("in.jsonl", jsonLines(rows));
  await shop.run([...ALL, "--seed", "5", "--output", "unbroken.jsonl"]);
  unbroken = shop.read("unbroken.jsonl");
});

test("a sampled run with no seed, killed and interrupted, ends as an unbroken one with the seed that it drew", async () => {
  const random = randomFrom(3);
  const args = [...ALL, "--batch", "1", "--output", "out.csv", "--resume"];
  for (const signal of ["SIGKILL", "SIGINT", "SIGKILL"]) {
    const before = recordOf("out.csv").progress.rows;
    const run = shop.start(args);
    await until(() => recordOf("out.csv").progress.rows > before, "more rows");
    await sleep(20 * random());
    const { status, stderr } = await run.kill(signal);
    expect(status).toBe(signal);
    if (signal === "SIGINT") expect(stderr).toContain(`Stopped after ${recordOf("out.csv").progress.rows} rows`);
    else appendFileSync(shop.path("out.csv"), 'r9,"half a\nrow');
  }
  const seed = String(recordOf("out.csv").seed);
  expect(await shop.run(args)).toMatchObject({ status: 1, stderr: expect.stringContaining("3 of 400 rows failed") });
  await shop.run([...ALL, "--seed", seed, "--output", "whole.csv"]);
  expect(shop.read("out.csv")).toBe(shop.read("whole.csv"));
  expect(shop.read("out.csv")).toMatch(/^\ufeffid,text,tokens,.*\nr1,,,.*line 1: The source is empty/);
});

test("a run goes on after its file could not grow, from standard input too", async () => {
  const args = [...MODEL, "--input", "-", "--sample", "--seed", "5", "--output", "full.jsonl", "--resume"];
  const input = jsonLines(rows);
  const stopped = await shop.run(args, { input, shell: 'ulimit -f 20; exec "$@"' });
  expect(stopped).toMatchObject({ status: 1, stderr: expect.stringMatching(/Cannot write full.jsonl.*--resume/) });
  expect(shop.read("full.jsonl")).toBe(
    unbroken.slice(0, unbroken.indexOf("\n", shop.read("full.jsonl").length - 1) + 1),
  );
  const other = await shop.run(args, { input: input.replace('"r2"', '"x2"') });
  expect(other).toMatchObject({ status: 2, stderr: expect.stringContaining("rows of standard input have changed") });
  await shop.run(args, { input });
  expect(shop.read("full.jsonl")).toBe(unbroken);
});

test("resuming a finished run changes nothing, and a changed run or output is refused", async () => {
  const resume = (output, ...more) => shop.run([...ALL, "--seed", "5", "--output", output, "--resume", ...more]);
  shop.write("edited.jsonl", unbroken.replace("r2", "r0"));
  copyFileSync(shop.path("unbroken.jsonl.resume"), shop.path("edited.jsonl.resume"));
  shop.write("stranger.jsonl", "precious");
  shop.write("later.jsonl", jsonLines([...rows, rows[1]]));
  const results = await Promise.all([
    resume("unbroken.jsonl", "--batch", "3"),
    resume("unbroken.jsonl", "--top-k", "3", "--input", "later.jsonl", "--model", fixtureModel("t5")),
    resume("edited.jsonl"),
    resume("stranger.jsonl"),
  ]);
  expect(results).toMatchObject([
    { status: 1, stderr: expect.stringMatching(/has all 400 rows.*3 of 400 rows failed/s) },
    { status: 2, stderr: expect.stringContaining("the input, --model and --top-k have changed") },
    { status: 2, stderr: expect.stringContaining("it has been changed since") },
    { status: 2, stderr: expect.stringContaining("stranger.jsonl.resume, is missing") },
  ]);
  expect([shop.read("unbroken.jsonl"), shop.read("stranger.jsonl")]).toEqual([unbroken, "precious"]);
  expect(existsSync(shop.path("stranger.jsonl.resume"))).toBe(false);
});

test("the fingerprint follows every flag but those that change only the speed, and files by their content", async () => {
  const flags = { model: fixtureModel("bart"), input: shop.path("in.jsonl") };
  const base = await runFingerprint(flags);
  const unnoticed = [];
  for (const option of addGenerationFlags(new Command()).options) {
    const name = option.attributeName();
    if (["model", "revision"].includes(name)) continue;
    const changed = await runFingerprint({ ...flags, [name]: option.argChoices?.[1] ?? "other" });
    if (differences(base, changed).length === 0) unnoticed.push(name);
  }
  expect(unnoticed).toEqual(["threads", "batch", "maxMemory", "promptCache", "speculate", "speculate"]);

  const model = shop.path("copy");
  cpSync(flags.model, model, { recursive: true });
  shop.write("copy/notes.txt", "no part of the model");
  shop.write("terms.csv", "source,target\na,b\n");
  const withTerms = () => runFingerprint({ ...flags, model, precision: "int8", glossary: shop.path("terms.csv") });
  const first = await withTerms();
  expect(differences(base, first)).toEqual(["--glossary"]);
  shop.write("terms.csv", "source,target\na,c\n");
  appendFileSync(shop.path("copy/generation_config.json"), " ");
  expect(differences(first, await withTerms())).toEqual(["--model", "--glossary"]);
});

test("the fingerprint sees one changed weight in a large model, and under an adapter", async () => {
  const size = 2 ** 24;
  const header = Buffer.from(JSON.stringify({ w: { dtype: "F32", shape: [size / 4], data_offsets: [0, size] } }));
  const weights = Buffer.concat([Buffer.from([header.length, 0, 0, 0, 0, 0, 0, 0]), header, Buffer.alloc(size)]);
  const models = ["large", "adapter"].map(shop.path);
  for (const model of models) {
    mkdirSync(model);
    writeFileSync(`${model}/config.json`, "{}");
  }
  shop.write("adapter/adapter_config.json", JSON.stringify({ base_model_name_or_path: models[0] }));
  const printsWith = (bytes) => {
    shop.write("large/model.safetensors", bytes);
    return Promise.all(models.map((model) => runFingerprint({ model, input: "-" })));
  };
  const before = await printsWith(weights);
  const after = await printsWith(weights.fill(1, 10_000, 10_001));
  expect(before.map((print, index) => differences(print, after[index]))).toEqual([["--model"], ["--model"]]);
});

test("--base stands in for an adapter's own base, in a run and in its fingerprint", async () => {
  const [model, base] = [fixtureModel("../forms/lora-pickle"), shop.path("base")];
  cpSync(fixtureModel("t5"), base, { recursive: true });
  const { status, stderr } = await shop.run(["generate", "--model", model, "--base", base, "--threads", "1", "Rain."]);
  expect(status, stderr).toBe(0);
  const printWith = (base) => runFingerprint({ model, base, input: "-" });
  const first = await printWith(fixtureModel("t5"));
  expect(differences(first, await printWith(base))).toEqual([]);
  copyFileSync(fixtureModel("../forms/float16/model.safetensors"), `${base}/model.safetensors`);
  expect(differences(first, await printWith(base))).toEqual(["--base"]);
});

test.each([
  ["pickle-legacy", "pytorch_model.bin"],
  ["lora-pickle", "adapter_model.bin"],
])("the fingerprint sees a change in the weights of %s", async (form, file) => {
  const model = shop.path(form);
  cpSync(fixtureModel(`../forms/${form}`), model, { recursive: true });
  const flags = { model, base: form.startsWith("lora") ? fixtureModel("t5") : undefined, input: "-" };
  const before = await runFingerprint(flags);
  copyFileSync(fixtureModel("../pickles/zip.bin"), `${model}/${file}`);
  expect(differences(before, await runFingerprint(flags))).toEqual(["--model"]);
});

test("a closed pipe ends the run quietly", async () => {
  shop.write("many.txt", "Rain fell.\n".repeat(1e6));
  const shell = 'set -o pipefail; "$@" | head -n 2';
  const { status, stdout, stderr } = await shop.run([...MODEL, "--input", "many.txt", "--json"], { shell });
  expect([status, stdout.split("\n").length, stderr.replace(/^warning: line.*\n/gm, "")]).toEqual([0, 3, ""]);
});
