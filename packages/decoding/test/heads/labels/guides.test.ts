import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Ngrams } from "../../../src/heads/guide/ngrams.js";
import { learnOpeners } from "../../../src/heads/guide/openers.js";
import { trainGuide } from "../../../src/heads/guide/train.js";
import { folds } from "../../../src/heads/labels/evaluation.js";
import { trainTagger } from "../../../src/heads/tagger/train.js";
import { loadGuide, loadTagger } from "../../../src/index.js";
import { FP32, modelFolder, useScratch } from "../../runtime/support.js";

const scratch = useScratch();
const TINY = { ...FP32, model: modelFolder("bert-base") };
const newFile = () => join(scratch.folder(), "head");
const failure = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

async function load(name: string, options = {}, loader = loadGuide) {
  const loaded = await loader(name, { ...FP32, ...options });
  onTestFinished(() => loaded.dispose());
  return loaded;
}

const THINGS = ["cat", "dog", "sun", "sea", "town", "road", "book", "song"];
const singles = THINGS.flatMap((thing) => [
  [{ sentence: `We love the ${thing} dearly.`, label: "praise" }],
  [{ sentence: `Why is the ${thing} here?`, label: "question" }],
]);

describe("a trained guide", () => {
  test("labels new sentences, reports on them, and has openers", async () => {
    const file = newFile();
    const test = [[{ sentence: "We love the rain dearly.", label: "question" }]];
    const report = await trainGuide(singles, file, { ...TINY, test });
    expect(report.heldOut).toMatchObject({ sentences: 16, accuracy: 1 });
    expect(report.test?.confusion.flat()).toEqual([0, 0, 1, 0]);
    const guide = await load(file);
    expect(guide.openers).toEqual({ praise: ["We love the"], question: ["Why is the"] });
    const [praise, question, blank] = await guide.classify(["We love the moon dearly.", "Why is the moon here?", ""]);
    expect(Math.min(praise.praise, question.question)).toBeGreaterThan(0.8);
    expect(blank.praise + blank.question).toBeCloseTo(1, 9);
  });

  test("is no better than chance on held-out sentences whose labels are noise", async () => {
    const noise = Array.from({ length: 200 }, (_, i) => [
      { sentence: `${i * 7919}`, label: "ab"[((i * i * 31 + 7 * i) % 97) & 1] },
    ]);
    expect((await trainGuide(noise, newFile(), TINY)).heldOut.accuracy).toBeLessThan(0.62);
  });

  test("finds an encoder that moves with it, is told of one that moved alone, and refuses another", async () => {
    const [before, after] = [join(scratch.folder(), "a"), join(scratch.folder(), "b")];
    mkdirSync(before);
    renameSync(scratch.copyOf("bert-base"), join(before, "encoder"));
    await trainGuide(singles, join(before, "head"), { ...FP32, model: join(before, "encoder") });
    renameSync(before, after);
    const file = join(after, "head");
    const verdict = await (await load(file)).classify(["Why?"]);

    renameSync(join(after, "encoder"), before);
    await expect(load(file)).rejects.toMatchObject(failure("MODEL_NOT_FOUND", /trained on the encoder .*not there/));
    expect(await (await load(file, { model: before })).classify(["Why?"])).toEqual(verdict);
    await expect(load(file, { model: modelFolder("roberta") })).rejects.toMatchObject({
      code: "BASE_MODEL_MISMATCH",
    });
  });

  test.each([
    [singles.filter((_, i) => i % 2), "TOO_FEW_LABELS", /Every sentence has the label "question"/],
    [singles.slice(0, 6), "TOO_FEW_EXAMPLES", /at least 10 .* got 6/],
    [[...singles, [{ sentence: "Oh.", label: "prase" }]], "TOO_FEW_EXAMPLES", /"prase" has 1/],
  ])("is refused for sentences that cannot teach it (%#)", async (passages, code, message) => {
    await expect(trainGuide(passages, newFile(), TINY)).rejects.toMatchObject(failure(code, message));
  });
});

test("a tagger tells equal sentences apart by what comes before them", async () => {
  const labelled = (...pairs: string[][]) => pairs.map(([sentence, label]) => ({ sentence, label }));
  const passages = THINGS.flatMap((thing) => [
    labelled([`We love the ${thing}.`, "praise"], ["So it is.", "more praise"]),
    labelled([`Why is the ${thing} here?`, "question"], ["So it is.", "answer"]),
  ]);
  const file = newFile();
  await trainTagger(passages, file, TINY);
  const tagger = await load(file, {}, loadTagger);
  expect(await tagger.tag(["We love the sun.", "So it is."])).toEqual(["praise", "more praise"]);
  expect(await tagger.tag(["Why is the sun here?", "So it is."])).toEqual(["question", "answer"]);
  expect(await tagger.tag([])).toEqual([]);
  await expect(load(file)).rejects.toMatchObject(failure("WRONG_KIND_OF_FILE", /is a tagger, not a guide/));
  await expect(trainTagger(singles, newFile(), TINY)).rejects.toMatchObject(
    failure("TOO_FEW_EXAMPLES", /order of labels/),
  );
});

const descriptions = { cat: "It is a cat.", weather: "It is about the weather.", no: "No." };

test("a zero-shot guide gives what transformers' zero-shot pipeline does", async () => {
  const guide = await load(modelFolder("bart-mnli"), { descriptions });
  const near = (cat, weather, no) => ({
    cat: expect.closeTo(cat, 4),
    weather: expect.closeTo(weather, 4),
    no: expect.closeTo(no, 4),
  });
  expect(await guide.classify(["the cat sat.", "a dog ran off"])).toEqual([
    near(0.243694, 0.344674, 0.411632),
    near(0.321811, 0.19907, 0.47912),
  ]);
});

test.each([
  [modelFolder("bart-mnli"), {}, "CONFLICTING_OPTIONS", /Give it your labels/],
  [modelFolder("bart-mnli"), { descriptions: { a: "A.", b: " " } }, "INVALID_OPTION", /two labels or more/],
  [modelFolder("distilbert"), { descriptions }, "CONFLICTING_OPTIONS", /needs an NLI checkpoint/],
  [modelFolder("distilbert"), { model: "x" }, "CONFLICTING_OPTIONS", /is for a trained guide/],
  ["meta-review", { descriptions }, "CONFLICTING_OPTIONS", /labels of its own/],
  ["missing.guide", {}, "UNREADABLE_FILE", /missing.guide/],
  ["./missing", {}, "MODEL_NOT_FOUND", /or meta-review/],
])("loadGuide refuses what does not fit the kind of guide (%#)", async (name, options, code, message) => {
  await expect(load(name, options)).rejects.toMatchObject(failure(code, message));
});

test("n-grams are weighted by sublinear TF-IDF, and those of one sentence are dropped", () => {
  const ngrams = Ngrams.fit(["a b", "B a", "a c"]);
  const { ids, values } = ngrams.weigh("b b A z");
  const [b, a] = [(1 + Math.log(2)) * (1 + Math.log(4 / 3)), 1];
  expect(ids.map((id) => ngrams.ngrams[id])).toEqual(["b", "a"]);
  expect(values).toEqual([b, a].map((value) => expect.closeTo(value / Math.hypot(a, b), 6)));
});

test("openers recur, mark their label, hold no number, and leave the sentence open", () => {
  const of = (label: string, ...sentences: string[]) => sentences.map((sentence) => ({ sentence, label }));
  const examples = [
    ...of(
      "yes",
      "The paper is good.",
      "I recommend it warmly.",
      "I recommend that.",
      "All 3 agree.",
      "All 3 do.",
      "Well done.",
    ),
    ...of("no", "The paper is bad.", "however, no.", "However, no."),
  ];
  expect(learnOpeners(examples, ["yes", "no"])).toEqual([["I recommend", "All"], ["However,"]]);
});

test("folds hold each passage out once, and never train on it then", () => {
  const passages = Array.from({ length: 23 }, (_, id) => ({ id, truth: [id < 3 ? 0 : 1] }));
  const all = folds(passages, 1);
  expect(all.flatMap(({ heldOut }) => heldOut).sort((a, b) => a.id - b.id)).toEqual(passages);
  for (const { training, heldOut } of all) {
    expect(new Set([...training, ...heldOut]).size).toBe(23);
    expect(training.length + heldOut.length).toBe(23);
    expect(training.filter(({ truth }) => truth[0] === 0).length).toBeGreaterThanOrEqual(2);
  }
});
