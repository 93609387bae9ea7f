import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { readOperatorTimes } from "../../src/diagnostics/profile/operators.js";
import { ListeningRecorder } from "../../src/diagnostics/profile/recorder.js";
import { openGenerator } from "../../src/generation/load.js";
import { loadGenerator, phaseTimes } from "../../src/index.js";
import { modelFolder, useScratch } from "../runtime/support.js";

const scratch = useScratch();
afterEach(() => vi.restoreAllMocks());

const SOURCE = "The ferry left the port at noon.";
const exactly = (tokens) => ({ minNewTokens: tokens, maxNewTokens: tokens });

async function run(model, loading, options, sources = [SOURCE]) {
  const events = [];
  const onProfile = (event) => events.push(event);
  const generator = await loadGenerator(modelFolder(model), { threads: 1, onProfile, ...loading });
  const start = performance.now();
  const results = await Promise.all(sources.map((source) => generator.generate(source, options)));
  const wallMs = performance.now() - start;
  await generator.dispose();
  const of = (kind) => events.filter((event) => event.kind === kind);
  return { results, events, wallMs, steps: of("step"), inputs: of("input") };
}

test.each(["int8", "fp32"])(
  "in %s, listening changes no result, and the phases fit the wall time",
  async (precision) => {
    const job = [{ require: ["boat"], ...exactly(12) }, [SOURCE, "It rained.", "Nobody came."]];
    const { results, events, wallMs, inputs } = await run("bart", { precision, batch: 2 }, ...job);
    expect(results).toEqual((await run("bart", { precision, batch: 2, onProfile: undefined }, ...job)).results);
    const { guide, ...times } = phaseTimes(events);
    expect([guide, Object.keys(times).filter((phase) => !(times[phase] > 0))]).toEqual([0, []]);
    expect(Object.values(times).reduce((sum, ms) => sum + ms)).toBeLessThanOrEqual(wallMs);
    expect(inputs.map(({ start, firstToken, end }) => start < firstToken && firstToken < end)).toEqual([
      true,
      true,
      true,
    ]);
  },
);

test("with no listener, the clock is read only to time each step and the wait for a row", async () => {
  const generator = await loadGenerator(modelFolder("bart"), { threads: 1 });
  const clock = vi.spyOn(performance, "now");
  await generator.generate(SOURCE, { require: ["boat"], ...exactly(12) });
  expect(clock.mock.calls.length).toBeLessThanOrEqual(2 * 13 + 1);
  await generator.dispose();
});

test("equal samples count as merged", async () => {
  const { steps } = await run("t5", {}, { sample: true, topK: 1, best: 4, ...exactly(3) });
  const counts = steps.map(({ requests, merged, rows, slots }) => [requests, merged, rows, slots]);
  expect(counts).toEqual([1, 2, 3].map((slots) => [4, 3, 1, slots]));
});

test("guessed rows are not requests, and an input's guesses are reported with it alone", async () => {
  const { generator, setup } = await openGenerator(modelFolder("bart"), { threads: 1 });
  await generator.dispose();
  const events = [];
  const engine = { facts: setup.facts, valueBytes: 2, report: () => ({ selectMs: 0 }) };
  const recorder = new ListeningRecorder(engine, (event) => event.kind !== "phase" && events.push(event));
  for (const tree of [0, 1]) recorder.open(tree, 5, 0);
  // Two requests for the root, and a guess of the two tokens after it.
  const step = { rows: Int32Array.of(0, 2, 0, -1, 0, 7, 1, 0, 0, 8, 2, 1), outputs: Int32Array.of(0, 1, 2) };
  const node = {};
  await recorder.step(step, [{ tree: { id: 0, slotsInUse: 3 }, expansions: [{ node }, { node }] }], async () => {});
  const counts = { guessed: 2, used: 1, stepsSaved: 1 };
  recorder.speculation(counts);
  for (const tree of [0, 1]) recorder.close(tree);
  expect(events).toMatchObject([
    { requests: 2, merged: 1, rows: 3 },
    { speculation: counts },
    { speculation: undefined },
  ]);
});

test.each([
  ["int8", 1, 2],
  ["fp32", 4, 4],
])("a step's bytes and operations in %s follow from the config", async (precision, weightBytes, valueBytes) => {
  const { steps, inputs } = await run("bart", { precision }, { beams: 1, ...exactly(6) });
  // Two layers 16 wide, each with six square products and a feed-forward of 32, and 384 logits.
  const weights = 2 * (6 * 16 * 16 + 2 * 16 * 32) + 16 * 384;
  const attended = inputs[0].contextTokens + 4;
  expect(steps.find(({ slots }) => slots === 4)).toMatchObject({
    weightBytes: weights * weightBytes,
    keyValueBytes: attended * 2 * 2 * 16 * valueBytes,
    operations: 2 * (weights + attended * 2 * 2 * 16),
  });
});

test("a listener that throws costs no result, and is reported once", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const onProfile = () => {
    throw new Error("oops");
  };
  const { results } = await run("bart", { onProfile }, exactly(5));
  expect(results[0].tokens).toBe(5);
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/onProfile threw.*oops/)]]);
  await expect(loadGenerator("any", { onProfile: 1 })).rejects.toMatchObject({ code: "INVALID_OPTION" });
});

test.each([
  ["t5", "int8", "Linear"],
  ["gpt2", "fp32", "FloatLinear"],
])("operators of %s in %s are timed by group", async (model, precision, product) => {
  const prefix = join(scratch.folder(), "trace");
  const { generator } = await openGenerator(modelFolder(model), { precision, threads: 1 }, { profilePrefix: prefix });
  await generator.generate(SOURCE, exactly(4));
  await generator.dispose();
  const { step, encoder } = await readOperatorTimes(prefix);
  const groupsOf = (times) => times.filter(({ operator }) => operator === product).map(({ group }) => group);
  expect(groupsOf(step).sort()).toEqual(["attention", "feed-forward", "output"]);
  expect(groupsOf(encoder).sort()).toEqual(["attention", "feed-forward"]);
  for (const times of [step, encoder]) expect(times.reduce((sum, { share }) => sum + share, 0)).toBeCloseTo(1, 9);
});

test("each graph's first run, and a step with no logits, are left out of the operators' times", async () => {
  const node = (group, dur, size) => ({
    cat: "Node",
    name: `${group}/Gemm.1_kernel_time`,
    dur,
    args: { op_name: "FloatLinear", output_size: size },
  });
  const runOf = (dur, logits) => [node("attention", dur, "64"), node("output", 10, logits), { name: "model_run" }];
  const prefix = join(scratch.folder(), "trace");
  writeFileSync(`${prefix}-step.json`, JSON.stringify([runOf(900, "8"), runOf(500, "0"), runOf(30, "8")].flat()));
  writeFileSync(`${prefix}-sequence.json`, JSON.stringify([runOf(900, "0"), runOf(70, "0")].flat()));
  const shares = (attention) => [
    { group: "attention", operator: "FloatLinear", share: attention },
    { group: "output", operator: "FloatLinear", share: 1 - attention },
  ];
  expect(await readOperatorTimes(prefix)).toEqual({ step: shares(0.75), encoder: shares(0.875) });
});
