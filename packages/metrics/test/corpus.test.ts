import { describe, expect, test } from "vitest";
import { bleu, editDistance, rouge, unigramF1 } from "../src/index.js";

const pair = (candidate, reference) => ({ candidate, references: [reference] });
/** Its distance is `edits`. */
const atDistance = (edits) => pair("x".repeat(edits), "");

describe("a stream", () => {
  // Many batches, of unequal cost.
  const items = Array.from({ length: 6000 }, (_, i) =>
    pair(`w${i % 7} w${i % 5} `.repeat(i % 90), `w${i % 3} w1 `.repeat(i % 70)),
  );

  async function* slowly() {
    yield* items;
  }

  test("gives the same bits whatever the threads, the iterable and the parts", async () => {
    const expected = await rouge.corpus(items, { threads: 1 });
    expect(expected.count).toBe(6000);
    expect(await rouge.corpus(new Set(items), { threads: 2 })).toEqual(expected);
    expect(await rouge.corpus(slowly(), { threads: 5 })).toEqual(expected);
    const tally = rouge.tally();
    await Promise.all([tally.add(items.slice(0, 4000)), tally.add([]), tally.add(items.slice(4000))]);
    expect(await tally.result()).toEqual(expected);
  });

  test("hands over items in order, and reads only a little ahead", async () => {
    let read = 0;
    let mostAhead = 0;
    const distances = [];
    function* counted() {
      for (; read < 80_000; read++) yield pair("x".repeat(read % 500), "");
    }
    const onItem = ({ distance }, index) => {
      distances[index] = distance;
      mostAhead = Math.max(mostAhead, read - index);
    };
    await editDistance.corpus(counted(), { threads: 2, onItem });
    expect(distances).toEqual(Array.from({ length: 80_000 }, (_, index) => index % 500));
    expect(mostAhead).toBeLessThan(30_000);
  });

  test("stops at an abort, a bad item, or a failure of the caller's", async () => {
    const controller = new AbortController();
    const aborting = { signal: controller.signal, onItem: () => controller.abort() };
    await expect(rouge.corpus(items, aborting)).rejects.toMatchObject({ name: "AbortError" });
    await expect(rouge.corpus(items.with(5000, pair(null, "a")))).rejects.toThrow(/^Item 5000: The candidate/);
    await expect(rouge.corpus(items, { onItem: () => JSON.parse("{") })).rejects.toThrow(SyntaxError);
    await expect(rouge.corpus([])).rejects.toMatchObject({ code: "NO_ITEMS" });
    await expect(rouge.corpus(items[0])).rejects.toMatchObject({ code: "INVALID_ITEM" });
  });

  test("never scores a corpus that lost some items", async () => {
    const tally = rouge.tally();
    await expect(tally.add([...items, {}])).rejects.toThrow(/Item 6000/);
    await expect(tally.result()).rejects.toThrow(/Item 6000/);
  });
});

test("a signature has the settings in force", async () => {
  const one = pair("a b", "a b");
  expect(bleu(one).signature).toMatch(
    /^bleu\|nrefs:1\|case:mixed\|eff:yes\|tok:13a\|smooth:exp\|order:4\|steerbeam:\d/,
  );
  const mixed = [one, { candidate: "a", references: ["a", "b"] }];
  expect((await bleu.corpus(mixed, { bootstrap: { seed: 7 } })).signature).toMatch(
    /nrefs:var.*eff:no.*bs:1000\|seed:7/,
  );
});

describe("intervals", () => {
  const items = Array.from({ length: 400 }, (_, index) => atDistance(index % 2));

  test("are opt-in and seeded", async () => {
    const varied = Array.from({ length: 50 }, (_, index) => atDistance(index ** 2));
    const withSeed = async (seed) => (await editDistance.corpus(varied, { bootstrap: { seed } })).intervals;
    expect(await editDistance.corpus(varied)).not.toHaveProperty("intervals");
    expect(await withSeed(1)).toEqual(await withSeed(1));
    expect(await withSeed(1)).not.toEqual(await withSeed(2));
  });

  test.each([
    [0.95, 1.96],
    [0.5, 0.674],
  ])("match the binomial's at a confidence of %d", async (confidence, z) => {
    const { low, high } = (await editDistance.corpus(items, { bootstrap: { samples: 10_000, confidence } })).intervals
      .editDistance;
    const margin = z * Math.sqrt(0.25 / 400);
    expect(Math.abs(low - (0.5 - margin))).toBeLessThan(0.003);
    expect(Math.abs(high - (0.5 + margin))).toBeLessThan(0.003);
  });
});

describe("a paired test", () => {
  test("agrees with trying every swap", async () => {
    const reference = "the old mill by the river ground corn for the whole town";
    const cut = (words, index) =>
      pair(
        reference
          .split(" ")
          .slice(index % 3, words)
          .join(" "),
        reference,
      );
    const system = [11, 9, 7, 10, 8, 11].map(cut);
    const baseline = [8, 10, 6, 7, 9, 7].map(cut);
    const gap = async (swaps) => {
      const side = (ours, theirs) => bleu.corpus(ours.map((item, i) => ((swaps >> i) & 1 ? theirs[i] : item)));
      return (await side(system, baseline)).score - (await side(baseline, system)).score;
    };
    const gaps = await Promise.all(Array.from({ length: 64 }, (_, swaps) => gap(swaps)));
    const exact = gaps.filter((each) => Math.abs(each) >= Math.abs(gaps[0]) - 1e-9).length / 64;

    const found = (await bleu.compare(system, baseline, { bootstrap: { samples: 20_000 } })).differences.bleu;
    expect(exact).toBeGreaterThan(0.1);
    expect(exact).toBeLessThan(0.5);
    expect(Math.abs(found.pValue - exact)).toBeLessThan(0.01);
    expect(found.difference).toBeCloseTo(gaps[0], 9);
  });

  test("sees a small steady gain through a wide spread, and none in a copy", async () => {
    const baseline = Array.from({ length: 40 }, (_, index) => atDistance(10 * index));
    const system = baseline.map((item) => atDistance(item.candidate.length + 1));
    const gain = (await editDistance.compare(system, baseline)).differences.editDistance;
    expect(gain).toMatchObject({
      difference: 1,
      low: expect.closeTo(1, 9),
      high: expect.closeTo(1, 9),
      pValue: 1 / 1001,
    });
    expect((await editDistance.compare(system, system)).differences.editDistance).toMatchObject({
      difference: 0,
      pValue: 1,
    });
  });

  test("needs the same items and settings on both sides", async () => {
    const item = pair("a", "a");
    await expect(unigramF1.compare([item, item], [item])).rejects.toThrow(/2 items and the baseline has 1/);
    const [stemmed, plain] = [true, false].map((stem) => rouge.tally({ stem, bootstrap: true }));
    await Promise.all([stemmed.add([item]), plain.add([item])]);
    await expect(stemmed.compare(plain)).rejects.toMatchObject({ code: "CONFLICTING_OPTIONS" });
  });
});
