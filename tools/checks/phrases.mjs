// Checks required phrases on two public test sets: terminology in translation, and sentences from concepts.
//
//   node tools/checks/phrases.mjs [--data DIR]
//
// A regular expression looks for the phrases, not the decoder's own matcher. Outputs are kept in --out, where they can
// be read, and a run that is already there is not made again. The exit status is 1 if a phrase is missing or BLEU falls.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadGenerator } from "@steerbeam/decoding";
import { bleu } from "@steerbeam/metrics";
import { readRows } from "../../benchmarks/support/rows.mjs";
import { markdownTable } from "../../benchmarks/support/table.mjs";

const SETS = {
  terms: {
    model: "google-t5/t5-small",
    file: "wmt17-terms/test.jsonl",
    item: ({ source, reference, terms }) => ({
      source: `translate English to German: ${source}`,
      references: [reference],
      require: terms.map(({ target }) => [target]),
    }),
  },
  concepts: {
    model: "google/flan-t5-small",
    file: "commongen/dev.jsonl",
    item: ({ concepts, inflections, references }) => ({
      source: `Write a sentence that includes all these words: ${concepts.join(", ")}`,
      references,
      require: inflections,
    }),
  },
};

const RUNS = {
  plain: () => ({ beams: 4 }),
  strict: (require) => ({ require }),
};

const { values: flags } = parseArgs({
  options: {
    data: { type: "string", default: "data" },
    sets: { type: "string", default: Object.keys(SETS).join() },
    count: { type: "string", default: "Infinity" },
    threads: { type: "string" },
    out: { type: "string", default: "build/checks" },
  },
});

const escaped = (phrase) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const holds = (text, alternatives) =>
  new RegExp(`(?<![\\p{L}\\p{N}])(${alternatives.map(escaped).join("|")})(?![\\p{L}\\p{N}])`, "u").test(text);

async function outputsOf(name, run, items) {
  const path = join(flags.out, `${name}-${run}-${items.length}.jsonl`);
  if (existsSync(path)) return readRows(path);
  const model = await loadGenerator(SETS[name].model, { threads: flags.threads && Number(flags.threads) });
  const inputs = items.map(({ source, require }) => ({ source, ...RUNS[run](require) }));
  const outputs = [];
  for await (const { text = "", error } of model.generateMany(inputs)) {
    outputs.push({ source: inputs[outputs.length].source, text, error: error?.message });
  }
  await model.dispose();
  writeFileSync(path, outputs.map((output) => `${JSON.stringify(output)}\n`).join(""));
  return outputs;
}

async function measure(items, outputs) {
  const verdicts = items.flatMap(({ require }, index) => require.map((each) => holds(outputs[index].text, each)));
  const { score } = await bleu.corpus(
    items.map(({ references }, index) => ({ candidate: outputs[index].text, references })),
  );
  return { found: verdicts.filter(Boolean).length, asked: verdicts.length, score };
}

mkdirSync(flags.out, { recursive: true });
const table = [];
for (const name of flags.sets.split(",")) {
  const items = readRows(join(flags.data, SETS[name].file), Number(flags.count)).map(SETS[name].item);
  const results = {};
  for (const run of Object.keys(RUNS)) {
    results[run] = await measure(items, await outputsOf(name, run, items));
    const { found, asked, score } = results[run];
    table.push({ set: name, run, "phrases found": `${found} of ${asked}`, BLEU: score.toFixed(2) });
  }
  const { plain, strict } = results;
  if (strict.found < strict.asked || (name === "terms" && strict.score < plain.score)) process.exitCode = 1;
}
console.log(markdownTable(table));
