import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { loadExtractor } from "../../../src/heads/extractor/load.js";
import { trainExtractor } from "../../../src/heads/extractor/train.js";
import { seededRandom } from "../../../src/heads/split.js";
import { modelFolder, useScratch } from "../../runtime/support.js";

const scratch = useScratch();
const random = seededRandom(3);
const NAMES = "Ann Bo Cy Di Ed Flo Gus Hal Ivy Jo Kit Lu".split(" ");
const name = () => `${NAMES[Math.floor(random() * NAMES.length)]} ${NAMES[Math.floor(random() * NAMES.length)]}`;

/** The output has whichever of the name and the year is not the answer. */
function examples(count) {
  return Array.from({ length: count }, () => {
    const pair = [name(), String(1800 + Math.floor(random() * 200))];
    const source = `the ferry took ${pair[0]} to the harbour in ${pair[1]}.`;
    return [0, 1].map((asked) => ({ source, context: pair[asked], phrases: [pair[1 - asked], "absent"] }));
  }).flat();
}

const data = { training: examples(150), test: examples(20) };
const OPTIONS = { model: modelFolder("bert-base"), contextField: "answer", epochs: 8, threads: 1 };
let [file, report] = [];

beforeAll(async () => {
  file = join(scratch.folder(), "extractor");
  report = await trainExtractor(data, file, OPTIONS);
});

async function load(options) {
  const extractor = await loadExtractor(file, { threads: 1, ...options });
  onTestFinished(() => extractor.dispose());
  return extractor;
}

test("a planted rule is learnt, and the saved extractor gives what the report counted", async () => {
  const extractor = await load();
  expect(extractor).toMatchObject({ contextField: "answer", cutOff: report.cutOff });
  let [correct, extracted] = [0, 0];
  for (const { source, context, phrases } of data.test) {
    const found = await extractor.extract(source, { context });
    extracted += found.length;
    correct += found.filter(({ start, end }) => phrases.includes(source.slice(start, end))).length;
  }
  expect(report.test).toMatchObject({ correct, extracted, gold: 40 });
  expect(report.test.f1).toBeGreaterThan(0.95);
  await expect(extractor.extract("the ferry")).rejects.toThrow(/reads "answer" beside the source/);
});

test("the same rows and seed give the same file, and the test rows have no say", async () => {
  await trainExtractor({ training: data.training }, `${file}-again`, OPTIONS);
  expect(readFileSync(`${file}-again`).equals(readFileSync(file))).toBe(true);
});

test("the encoder may move, but not change", async () => {
  await load({ model: scratch.copyOf("bert-base") });
  await expect(load({ model: modelFolder("bert") })).rejects.toMatchObject({ code: "BASE_MODEL_MISMATCH" });
});

test("rows with nothing to learn from are refused", async () => {
  const training = data.training.map((example) => ({ ...example, phrases: ["absent"] }));
  await expect(trainExtractor({ training }, `${file}-none`, OPTIONS)).rejects.toThrow(/None of the \d+ training rows/);
});
