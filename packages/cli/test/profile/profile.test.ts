import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";
import { readProfile } from "../../src/profile/saved.js";

const CLI = fileURLToPath(new URL("../../dist/index.js", import.meta.url));
const STORED = fileURLToPath(new URL("../../../../tools/contract/fixtures/version-1/profile.json", import.meta.url));
const stored = JSON.parse(readFileSync(STORED, "utf8"));
const model = (name) => fileURLToPath(new URL(`../../../decoding/test/fixtures/models/${name}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "steerbeam-profile-"));
afterAll(() => rmSync(folder, { recursive: true }));

const read = (name) => readFileSync(join(folder, name), "utf8");
const write = (name, ...rows) => writeFileSync(join(folder, name), rows.map((row) => JSON.stringify(row)).join("\n"));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const decoded = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
const chartsIn = (page) => [...page.matchAll(/data-chart="([^"]*)"/g)].map(([, data]) => JSON.parse(decoded(data)));

function steerbeam(...args) {
  const options = { cwd: folder, env: { ...process.env, STEERBEAM_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "1" } };
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end();
  });
}
const BART = ["--model", model("bart"), "--threads", "1"];
const FIXED = ["--source-tokens", "20", "--new-tokens", "6"];
const profile = (...args) => steerbeam("profile", ...BART, ...args);

test("a file's profile has the tokens of generate and the ROUGE of score, and a bad row fails alone", async () => {
  const flags = ["--input", "rows.jsonl", "--max-new-tokens", "12", "--require", "boat"];
  write(
    "rows.jsonl",
    { source: "The ferry left.", reference: "a boat" },
    { source: "Rain.", reference: "the boat" },
    {},
  );
  await steerbeam("generate", ...BART, ...flags, "--output", "out.jsonl");
  const scored = JSON.parse((await steerbeam("score", "--input", "out.jsonl", "--metrics", "rouge", "--json")).stdout);
  const tokens = sum(
    read("out.jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).tokens ?? 0),
  );

  const { status, stdout, stderr } = await profile(...flags, "--json", "--repeats", "2");
  const saved = JSON.parse(stdout);
  expect([status, stderr.match(/error: line 3/g).length]).toEqual([1, 1]);
  expect(saved).toMatchObject({ inputs: { count: 2, failed: 1 }, samples: [{ tokens }, { tokens }] });
  expect(saved.rouge.rouge1).toBeGreaterThan(0);
  expect(saved.rouge).toEqual({ rouge1: scored.rouge1.f1, rouge2: scored.rouge2.f1, rougeL: scored.rougeL.f1 });
  expect(saved.tokensPerSecond).toBeCloseTo(sum(saved.samples.map(({ wallMs }) => (500 * tokens) / wallMs)), 6);
  expect(saved.rowsPerSecond).toBeGreaterThan(saved.tokensPerSecond);
  for (const { phases, wallMs } of [saved, ...saved.samples]) expect(sum(Object.values(phases))).toBeLessThan(wallMs);
  expect(saved.operators.map(({ group }) => group)).toEqual(expect.arrayContaining(["attention", "output"]));
  const inEncoder = saved.encoderOperators.map(({ group }) => group);
  expect([inEncoder.includes("feed-forward"), inEncoder.includes("output")]).toEqual([true, false]);
});

test("a sweep on fixed lengths measures each combination, and saves a profile and a trace", async () => {
  const sweep = ["--sweep", "precision=int8,fp32", "--sweep", "batch=1,3", "--beams", "2", "--no-operators"];
  const { status, stdout, stderr } = await profile(...FIXED, ...sweep, "--output", "sweep.json", "--trace", "t.json");
  expect([status, stderr]).toEqual([0, expect.not.stringMatching(/warning/)]);
  expect(stdout).toMatch(/bound by (memory|arithmetic).*precision=fp32 batch=3/s);
  const saved = await readProfile(join(folder, "sweep.json"));
  const work = saved.sweep.map(({ settings, inputs, samples }) => [
    settings.runtime,
    inputs.contextTokens,
    samples[0].tokens,
  ]);
  expect(work).toEqual(["bound", "bound"].flatMap((runtime) => [6, 18].map((tokens) => [runtime, 20, tokens])));

  const slices = JSON.parse(read("t.json")).traceEvents.filter(({ ph }) => ph === "X");
  const steps = slices.filter(({ pid, name }) => pid === 4 && name === "step");
  expect(steps.map(({ args }) => args.rows)).toEqual(saved.sweep[3].samples.at(-1).steps.rows);
  const ends = new Map();
  for (const { pid, tid, ts, dur } of slices) {
    expect(ts).toBeGreaterThanOrEqual(ends.get(`${pid} ${tid}`) ?? 0);
    ends.set(`${pid} ${tid}`, ts + dur);
  }
});

test("in a sweep, a bad row is reported once, and a point's own error keeps its status", async () => {
  write("mixed.jsonl", { source: "Rain." }, { source: "" });
  const flags = ["--input", "mixed.jsonl", "--new-tokens", "4", "--no-operators", "--length-penalty", "2"];
  const { status, stderr } = await profile(...flags, "--sweep", "beams=2,1");
  expect([status, stderr.match(/^error: .{20}/gm)]).toEqual([
    2,
    ["error: line 2: The source i", "error: --length-penalty act"],
  ]);
});

test("a plan's profile times the guide, and a long run's operators are still timed", async () => {
  const plan = ["--guide", model("distilbert"), "--structure", "POSITIVE", "--sweep", "options=2"];
  const { stdout } = await profile("Rain.", ...plan, "--new-tokens", "8", "--no-operators", "--json");
  expect(JSON.parse(stdout).phases.guide).toBeGreaterThan(0);
  const long = await profile("Rain.", "--new-tokens", "130", "--warmup", "0", "--repeats", "1");
  expect([long.status, long.stdout]).toEqual([
    0,
    expect.stringMatching(/attention +\d.*TreeAttention|feed-forward +\d/),
  ]);
});

test("a stored profile of version 1 is compared, and a regression gives status 3", async () => {
  for (const [name, wallMs] of Object.entries({ "fast.json": 1e-6, "slow.json": 1e9 })) {
    const sweep = stored.sweep.map((each) => ({ ...each, samples: each.samples.map((one) => ({ ...one, wallMs })) }));
    write(name, { ...stored, sweep });
  }
  const against = (name) =>
    profile(...FIXED, "--sweep", "beams=2", "--no-operators", "--repeats", "1", "--compare", name);
  expect(await against("fast.json")).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/beams=2 .* regression/),
  });
  expect(await against("slow.json")).toMatchObject({ status: 0, stdout: expect.stringMatching(/beams=2 .* faster/) });
});

test("a sweep turns speculation on and off, and its saved profile gives the same report", async () => {
  const run = await profile(...FIXED, "--sweep", "speculate=true,false", "--output", "guesses.json");
  const { sweep, ranking } = JSON.parse(read("guesses.json"));
  expect(sweep.map(({ settings }) => settings.speculate)).toEqual([true, false]);
  expect(ranking.fastest).toEqual(sweep[Number(sweep[1].tokensPerSecond > sweep[0].tokensPerSecond)].point);
  expect(run.stdout).toMatch(/Inside the encoder.*(The winner is|Noise hides the winner:) speculate=/s);
  expect(await steerbeam("profile", "--load", "guesses.json")).toEqual({ status: 0, stdout: run.stdout, stderr: "" });
});

test("two saved profiles are compared and drawn with no model", async () => {
  const taking = (wallMs) => {
    const phases = { ...stored.phases, model: wallMs / 2 };
    const sweep = stored.sweep.map((each) => ({
      ...each,
      phases,
      samples: each.samples.map((one) => ({ ...one, tokens: 6, wallMs })),
    }));
    return { ...stored, sweep };
  };
  write("before.json", taking(20));
  write("after.json", taking(30));
  const compared = (load, baseline, ...flags) => steerbeam("profile", "--load", load, "--compare", baseline, ...flags);
  expect(await compared("after.json", "before.json", "--html", "both.html")).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/beams=2 +300 +200 +-33\.3% .* model \+5\.00 ms +regression/),
  });
  const [speeds, phases] = chartsIn(read("both.html")).slice(-2);
  const at = ({ data }, label) => data.datasets.map((bars) => bars.data[data.labels.indexOf(label)]);
  expect([...at(speeds, "beams=2"), ...at(phases, "model")]).toEqual([300, 200, 10, 15]);
  expect((await compared("before.json", "after.json")).status).toBe(0);
});

test("the page holds its library, and markup in a name or a phrase stays text", async () => {
  const name = `<img src=x onerror="alert('m')">`;
  cpSync(model("bart"), join(folder, name), { recursive: true });
  const flags = ["--model", name, "--forbid", "</script><b>", "--sweep", "beams=1,2", "--html", "page.html"];
  expect((await profile("<i>Rain.</i>", "--new-tokens", "4", ...flags)).status).toBe(0);
  const [markup, script, ...others] = read("page.html").split("<script>");
  expect([others, script]).toEqual([[], expect.stringMatching(/Chart\.js v/)]);
  expect(markup).not.toMatch(/<(img|b|i|\/script)\b|https?:/);
  expect(decoded(markup.match(/<h1>(.*)<\/h1>/)[1])).toBe(`Profile of ${name}`);
  expect(chartsIn(markup).map(({ type }) => type)).toEqual([
    "scatter",
    "bar",
    "bar",
    "bar",
    "scatter",
    "line",
    "line",
    "bar",
  ]);
});

write("newer.json", { format: "steerbeam-profile", version: 2 });
write("damaged.json", { ...stored, samples: [] });
write("pointless.json", { ...stored, sweep: [{ ...stored, point: {} }] });
write("kept.json", "kept");

test.each([
  [[], 2, /required option '--model/],
  [["--load", STORED, "--repeats", "3"], 2, /--load .* cannot be used with option '--repeats/],
  [["--load", STORED, "--trace", "t2.json"], 2, /cannot be used with option '--trace/],
  [["--load", STORED, STORED], 2, /name the baseline with --compare/],
  [["--load", "kept.json", "--html", "kept.json", "--overwrite"], 2, /kept.json is also an input/],
  [["--load", "pointless.json"], 1, /damaged at sweep/],
])("with no model, %j is refused", async (flags, status, message) => {
  expect(await steerbeam("profile", ...flags)).toEqual({ status, stdout: "", stderr: expect.stringMatching(message) });
});

// The model does not exist, so each of these is refused before a load, but for the last.
test.each([
  [["--sweep", "colour=1"], 2, /one of beams, batch/],
  [["--sweep", "beams=1,0"], 2, /whole number from 1 to 256/],
  [["--sweep", "speculate=yes"], 2, /one of true, false/],
  [["--sweep", "beams=1", "--beams", "2"], 2, /--beams is also swept/],
  [["--sweep", "speculate=false", "--speculate"], 2, /--speculate is also swept/],
  [["--sweep", "options=2"], 2, /--options needs a classifier/],
  [["--source-tokens", "8"], 2, /--source-tokens makes the sources/],
  [["--new-tokens", "8", "--max-new-tokens", "9"], 2, /--new-tokens sets both/],
  [["--threshold", "3"], 2, /--threshold needs --compare/],
  [["--compare", STORED], 2, /has the points beams=1, beams=2/],
  [["--compare", "newer.json"], 1, /version 2.*Update Steerbeam/],
  [["--compare", "damaged.json"], 1, /damaged at samples/],
  [["--compare", "kept.json"], 1, /is not a profile/],
  [["--html", "kept.json"], 1, /Add --overwrite/],
  [["--glossary", "kept.json", "--html", "kept.json", "--overwrite"], 2, /kept.json is also an input/],
  [["--html", "new.json", "--trace", "./new.json"], 2, /a file of their own/],
  [["--trace", "nowhere/t.json"], 1, /no such file or folder/],
  [["--output", "kept.json", "--overwrite", "--html", "new.json"], 1, /absent/],
])("%j is refused, and no file changes", async (flags, status, message) => {
  const refusal = await steerbeam("profile", "Rain.", "--model", "./absent", ...flags);
  expect(refusal).toEqual({ status, stdout: "", stderr: expect.stringMatching(message) });
  expect([read("kept.json"), existsSync(join(folder, "new.json"))]).toEqual(['"kept"', false]);
});
