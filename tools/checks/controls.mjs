// Measures what required phrases and sentence plans achieve on real inputs. judge.py scores the outputs with tools that
// share nothing with ours: a regular expression, rouge-score, pySBD and transformers' own run of the classifier.
//
//   node tools/checks/controls.mjs [--model NAME] [--input FILE] --runs plain,phrases --count 50
//
// Rows need `source` and `reference`. Outputs are kept in --out, and a run that is already there is not made again.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { loadGenerator, loadGuide } from "@steerbeam/decoding";
import { namesIn } from "../../benchmarks/support/names.mjs";
import { pythonWith } from "../../benchmarks/support/python.mjs";
import { readRows } from "../../benchmarks/support/rows.mjs";

const GUIDE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english";
const PLANS = ["PNP", "NPN", "PPN", "NNP", "NPP", "PNN"].map((plan) =>
  [...plan].map((each) => (each === "P" ? "POSITIVE" : "NEGATIVE")),
);

/** For a text with no names to speak of: its three longest words. */
const longWordsIn = (text) => [...new Set(text.match(/\p{L}+/gu))].sort((a, b) => b.length - a.length).slice(0, 3);

const string = (fallback) => ({ type: "string", default: fallback });
const { values: flags } = parseArgs({
  options: {
    model: string("facebook/bart-large-cnn"),
    input: string("data/cnndm/test.jsonl"),
    template: string("{source}"),
    runs: string("plain,phrases,plan,both"),
    phrases: string("names"),
    count: string("30"),
    skip: string("0"),
    load: string("{}"),
    options: string("{}"),
    out: string("build/checks"),
    "no-judge": { type: "boolean" },
  },
});

const rows = readRows(flags.input, Number(flags.count), Number(flags.skip)).map((row, index) => ({
  id: row.id,
  source: flags.template.replace("{source}", () => row.source),
  reference: row.reference,
  require: flags.phrases === "names" ? namesIn(row.reference) : longWordsIn(row.source),
  plan: PLANS[index % PLANS.length],
}));

async function makeRun(run, path) {
  const load = JSON.parse(flags.load);
  const model = await loadGenerator(flags.model, load);
  const guide = run === "plan" || run === "both" ? await loadGuide(GUIDE, load) : undefined;
  const inputs = rows.map(({ source, require, plan }) => ({
    source,
    require: run === "phrases" || run === "both" ? require : [],
    structure: guide && { plan, guide },
  }));
  const lines = [];
  for await (const { error, text, sentences, finish } of model.generateMany(inputs, JSON.parse(flags.options))) {
    if (error) throw error;
    lines.push(JSON.stringify({ ...rows[lines.length], source: undefined, run, text, sentences, finish }));
  }
  writeFileSync(path, `${lines.join("\n")}\n`);
  await Promise.all([model.dispose(), guide?.dispose()]);
}

mkdirSync(flags.out, { recursive: true });
const paths = [];
for (const run of flags.runs.split(",")) {
  paths.push(join(flags.out, `${run}.jsonl`));
  if (!existsSync(paths.at(-1))) await makeRun(run, paths.at(-1));
}
if (!flags["no-judge"]) {
  const python = pythonWith(new URL("requirements.txt", import.meta.url));
  const judge = fileURLToPath(new URL("judge.py", import.meta.url));
  execFileSync(python, [judge, "--guide", GUIDE, "--count", flags.count, ...paths], { stdio: "inherit" });
}
