// The clock here moves only where a test puts a delay, so each phase's time is known exactly.
import { setImmediate } from "node:timers/promises";
import { PhraseMatcher } from "@steerbeam/core-native";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { readDefaults } from "../../src/checkpoint/defaults.js";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { Vocabulary } from "../../src/constraints/vocabulary.js";
import { PHASES } from "../../src/diagnostics/profile/events.js";
import { phaseTimes } from "../../src/diagnostics/profile/phases.js";
import { ListeningRecorder } from "../../src/diagnostics/profile/recorder.js";
import { EngineGenerator } from "../../src/generation/generator.js";
import { loadGenerator } from "../../src/generation/load.js";
import { loadGeneratorEngine } from "../../src/runtime/load.js";
import { TokenTree } from "../../src/runtime/token-tree.js";
import { INT8, modelFolder, useScratch } from "../runtime/support.js";

useScratch();
afterEach(() => vi.restoreAllMocks());

const total = (times) => Object.values(times).reduce((sum, ms) => sum + ms);
const span = (phase, start, end) => ({ kind: "phase", phase, start, end });

/** Runs a plan with a phrase and a rule, which meets every phase. Each piece of work in `slow` takes 1 ms. */
async function runWithDelays(slow, sources) {
  let now = 1;
  const put = Object.fromEntries(PHASES.map((phase) => [phase, 0]));
  const delay = (phase) => {
    if (!slow.includes(phase)) return;
    now++;
    put[phase]++;
  };
  const before = (object, method, phase) => {
    const real = object[method];
    vi.spyOn(object, method).mockImplementation(function (...values) {
      delay(phase);
      return real.apply(this, values);
    });
  };
  const checkpoint = await resolveCheckpoint(modelFolder("bart"));
  const engine = await loadGeneratorEngine(checkpoint, INT8);
  const tokenizer = await checkpoint.loadTokenizer();
  const { shape } = engine;
  const vocabulary = new Vocabulary(tokenizer.tokenBytes);
  const memory = { bytes: 1e9, tokenBytes: 0, rowBytes: 0 };
  const facts = {
    memory,
    checkers: { dispose() {} },
    shape,
    tokenizer,
    vocabulary,
    defaults: readDefaults(checkpoint, shape),
  };
  const events = [];
  const model = new EngineGenerator(engine, facts, 2, new ListeningRecorder(engine, (event) => events.push(event)));

  vi.spyOn(performance, "now").mockImplementation(() => now);
  before(tokenizer, "encode", "tokenize");
  before(engine, "open", "encode");
  before(TokenTree.prototype, "addTo", "schedule");
  before(engine, "step", slow.includes("model") ? "model" : "select");
  vi.spyOn(engine, "report").mockReturnValue({ selectMs: Number(slow.includes("select")) });
  before(PhraseMatcher.prototype, "advance", "banks");
  before(tokenizer, "decode", "detokenize");
  const guide = async (sentences) => {
    await setImmediate();
    delay("guide");
    return sentences.map(() => ({ a: 1 }));
  };
  // A request tries the test on its phrases before any search.
  const sentenceEnd = (text) => (text.trim() === "boat" ? undefined : delay("search"));
  const structure = { plan: ["a"], guide, sentenceEnd, options: 2 };
  const options = { require: ["boat"], rules: [() => delay("rules")], structure, maxNewTokens: 8, beams: 2 };
  // A guess would call the matcher while a step is scheduled, and a saved step would call the engine as `select`.
  await Promise.all(sources.map((source) => model.generate(source, { ...options, speculate: false })));
  await model.dispose();
  return { times: phaseTimes(events), put, wallMs: now - 1 };
}

test.each(PHASES)("a delay in %s shows there, and nowhere else", async (phase) => {
  const { times, put } = await runWithDelays([phase], ["The ferry left."]);
  expect(put[phase]).toBeGreaterThan(0);
  expect(times).toEqual(put);
});

test("time between two calls is in no phase", async () => {
  const events = [];
  const model = await loadGenerator(modelFolder("bart"), { threads: 1, onProfile: (event) => events.push(event) });
  const clock = vi.spyOn(performance, "now");
  for (const now of [1000, 2000]) {
    clock.mockReturnValue(now);
    await model.generate("Rain.", { maxNewTokens: 4 });
  }
  await model.dispose();
  expect([events.filter(({ kind }) => kind === "input").length, total(phaseTimes(events))]).toEqual([2, 0]);
});

test("the phases of inputs that overlap add up to the wall time", async () => {
  const { times, put, wallMs } = await runWithDelays(PHASES, ["One.", "The ferry left.", "It came back.", "Four."]);
  expect(total(times)).toBeCloseTo(wallMs, 6);
  for (const phase of ["rules", "banks", "search"]) expect(times[phase]).toBe(put[phase]);
});

test("searches come first, models share, and the tokenizer gets what is left", () => {
  const spans = [span("tokenize", 0, 12), span("model", 1, 9), span("guide", 5, 11), span("search", 2, 3)];
  expect(phaseTimes(spans)).toMatchObject({ tokenize: 2, model: 5, guide: 4, search: 1, encode: 0 });
});

test("any events give times that add up to the instants that they cover", () => {
  const anySpan = fc.tuple(fc.constantFrom(...PHASES), fc.nat(40), fc.nat(10));
  fc.assert(
    fc.property(fc.array(anySpan), (drawn) => {
      const instants = new Set(drawn.flatMap(([, start, length]) => Array.from({ length }, (_, at) => start + at)));
      const times = phaseTimes(drawn.map(([phase, start, length]) => span(phase, start, start + length)));
      expect(total(times)).toBeCloseTo(instants.size, 9);
    }),
  );
});
