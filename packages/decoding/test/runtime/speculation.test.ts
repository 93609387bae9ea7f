import { nativeModel, packQueries, rowOnShelf, SHELVES, unpackAnswers } from "@steerbeam/core-native";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadGenerator } from "../../src/index.js";
import { loadGeneratorEngine } from "../../src/runtime/load.js";
import { Guesser } from "../../src/runtime/speculation/guesser.js";
import { Odds } from "../../src/runtime/speculation/odds.js";
import { RowCost } from "../../src/runtime/speculation/row-cost.js";
import { Shelves } from "../../src/runtime/speculation/shelves.js";
import { StepBuilder, TokenTree } from "../../src/runtime/token-tree.js";
import { chain, INT8, modelFolder, useScratch } from "./support.js";

useScratch();
afterEach(() => vi.restoreAllMocks());

const range = (count, first = 0) => Array.from({ length: count }, (_, i) => first + i);

describe("a guesser", () => {
  /** The rows of each round, as one path is written. */
  function rowsFor(context, output, prize, owed = () => undefined) {
    const shelves = new Shelves();
    const guesser = new Guesser(Int32Array.from(context), { depth: output.length, vocabularySize: 1000 }, new Odds());
    const tree = new TokenTree(0, 0, { guesser, shelves });
    const rows = [];
    for (let node = tree.root; node.depth < output.length; node = node.child(output[node.depth])) {
      const [step, expansions] = [new StepBuilder(), [{ node, query: { count: 1 }, owed: owed(node) }]];
      shelves.beginStep();
      tree.addTo(step, expansions, tree.isReadyFor(expansions) ? undefined : prize);
      rows.push(step.build().rows.length / 4);
    }
    tree.forget();
    shelves.beginStep();
    expect(shelves.free).toBe(SHELVES);
    expect(tree.counts.stepsSaved).toBe(rows.filter((count) => count === 0).length);
    return rows;
  }
  const steps = (rows) => rows.filter(Boolean).length;

  it("takes few steps over a copy of the source", () => {
    expect(steps(rowsFor(range(200, 1), range(100, 50), 25))).toBeLessThan(20);
  });

  it("takes few steps over a text that repeats itself", () => {
    const output = range(100).map((i) => 1 + (i % 10));
    expect(steps(rowsFor([], output, 25))).toBeLessThan(32);
  });

  it("follows a phrase that is under way", () => {
    const output = range(30, 1);
    expect(steps(rowsFor([], output, 25, (node) => () => output.slice(node.depth)))).toBeLessThan(10);
  });

  it("stops guessing where every guess misses", () => {
    const rows = rowsFor(range(200, 1), range(100, 1).reverse(), 25);
    expect(rows[1]).toBeGreaterThan(1);
    expect(rows.slice(50)).toEqual(Array(50).fill(1));
  });

  it("guesses nothing in a full batch, where a step is worth little", () => {
    expect(rowsFor(range(200, 1), range(100, 50), 0.2)).toEqual(Array(100).fill(1));
  });

  it("guesses no token that the decoder lacks", () => {
    expect(rowsFor([5, 2000, 5, 2000], [5, 6], 25)).toEqual([1, 1]);
  });
});

it.each([0.02, 0.1, 0.5])("a row's share of %d is learnt from steps, one of which is held up", (share) => {
  const cost = new RowCost();
  for (const at of range(200)) {
    const rows = 1 + ((at * 7) % 12);
    cost.note(rows, at === 150 ? 5000 : 10 * (1 + share * rows));
  }
  expect(Math.abs(cost.share - share)).toBeLessThan(0.015 + share / 5);
});

it("logits on a shelf give the answers that their step would have", async () => {
  const engine = await loadGeneratorEngine(await resolveCheckpoint(modelFolder("t5")), INT8);
  onTestFinished(() => engine.dispose());
  await engine.open(0, Int32Array.of(5, 6, 1));
  const step = async (rows, queries) => {
    const outputs = Int32Array.from(rows.keys());
    return unpackAnswers(
      await engine.step({ rows: Int32Array.from(rows.flat()), outputs, queries: packQueries(queries) }),
    );
  };
  const query = { count: 3, banned: [7], scored: [9] };
  const rows = chain(0, [0, 8]);
  const [direct] = await step(rows, [
    [1, query],
    [1, { shelf: SHELVES - 1 }],
  ]);
  expect(await step([], [[rowOnShelf(SHELVES - 1), query]])).toEqual([direct]);
  await expect(step([], [[rowOnShelf(0), query]])).rejects.toThrow(/no earlier step filled/);
  await expect(step(rows, [[0, { shelf: SHELVES }]])).rejects.toThrow(/shelf is out of range/);
  await expect(
    step(rows, [
      [0, { shelf: 0 }],
      [1, { shelf: 0 }],
    ]),
  ).rejects.toThrow(/one shelf/);
});

it("an input that runs out of memory goes on without guesses", async () => {
  const model = await loadGenerator(modelFolder("llama"), { threads: 1 });
  onTestFinished(() => model.dispose());
  const [source, options] = ["the cat sat on the mat and the", { maxNewTokens: 12 }];
  const plain = await model.generate(source, { ...options, speculate: false });
  const { step } = nativeModel;
  const refusal = vi.fn(() => Promise.reject(Object.assign(new Error("full"), { code: "ENOMEM" })));
  vi.spyOn(nativeModel, "step").mockImplementation((...call) => (call[1].length > 4 ? refusal() : step(...call)));
  expect(await model.generate(source, options)).toEqual(plain);
  expect(refusal).toHaveBeenCalledOnce();
});

describe.each([
  ["t5", "int8"],
  ["bart", "int4"],
  ["llama", "int4"],
  ["gpt2", "fp32"],
])("%s in %s", (name, precision) => {
  const SOURCES = ["the cat sat on the mat", "a dog ran", "one two three one two three"];
  const guide = (sentences) => sentences.map(({ length }) => ({ a: (length % 7) / 7, bb: 1 - (length % 7) / 7 }));
  const sentenceEnd = (text) => (text.length > 12 ? 12 : undefined);

  it.each([
    ["greedy search", {}],
    ["sampling", { sample: true, seed: 1, topK: 2, best: 2 }],
    ["beams", { beams: 3, best: 3 }],
    ["phrases", { require: ["the cat sat"], forbid: ["dog"] }],
    ["a pattern", { pattern: "(the [a-z]{2,6} ){3}" }],
    [
      "a schema with a phrase",
      { schema: { type: "array", items: { type: "string", maxLength: 14 } }, require: ["the cat sat"] },
    ],
    ["a plan", { structure: { plan: ["a", "bb"], guide, sentenceEnd, options: 3, keep: 2 } }],
  ])("%s gives the same result at any depth of speculation", async (_, given) => {
    const counts = [];
    const onProfile = ({ speculation }) => speculation && counts.push(speculation);
    const model = await loadGenerator(modelFolder(name), { precision, threads: 2, onProfile, promptCache: 0 });
    onTestFinished(() => model.dispose());
    const run = async (speculate) => {
      const results = [];
      const options = { maxNewTokens: 40, noRepeatNgram: 0, ...given, speculate };
      for await (const result of model.generateMany(SOURCES, options)) results.push(result);
      return results;
    };
    // What the search asks for, so that guesses can be right whatever these random weights write.
    const asked = [];
    const { addTo } = TokenTree.prototype;
    vi.spyOn(TokenTree.prototype, "addTo").mockImplementation(function (step, expansions, prize) {
      for (const { node } of expansions) asked.push(node.tokens());
      addTo.call(this, step, expansions, prize);
    });
    const plain = await run(false);
    expect(plain.map(({ error }) => error)).toEqual([undefined, undefined, undefined]);
    expect(counts).toEqual([]);
    expect(await run(true)).toEqual(plain);

    const paths = asked.toSorted((a, b) => b.length - a.length);
    vi.spyOn(Guesser.prototype, "hasLeads", "get").mockReturnValue(true);
    for (const depth of [1, 5]) {
      counts.length = 0;
      vi.spyOn(TokenTree.prototype, "addTo").mockImplementation(function (step, expansions, prize) {
        vi.spyOn(Guesser.prototype, "guesses").mockImplementation((_ahead, most) => {
          const runs = expansions.slice(0, Math.floor(most / depth)).map(({ node }) => {
            const own = node.tokens();
            const path = paths.find((each) => own.every((token, at) => each[at] === token));
            return [node, path.slice(own.length, own.length + depth)];
          });
          return new Map(runs);
        });
        addTo.call(this, step, expansions, prize);
      });
      expect(await run(true)).toEqual(plain);
      expect(counts.reduce((sum, { used }) => sum + used, 0)).toBeGreaterThan(0);
    }
  });
});
