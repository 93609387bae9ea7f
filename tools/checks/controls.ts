// Measures what required phrases and sentence plans achieve on real inputs. judge.py scores the outputs with tools that
// share nothing with ours: a regular expression, rouge-score, pySBD and transformers' own run of the classifier.
//
//   npx tsx tools/checks/controls.ts [--model NAME] [--input FILE] [--template TEXT] [--runs plain,phrases,plan,both]
//                                    [--phrases names|long] [--count N] [--options JSON] [--out DIR]
//
// Rows need `source` and `reference`. Outputs are kept in --out, and a run that is already there is not made again.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type GenerateOptions, loadGenerator, loadGuide } from "@steerbeam/decoding";
import { namesIn, SENTIMENT_GUIDE } from "../support/controls.ts";
import { numberFlag, oneOf, withDefault } from "../support/flags.ts";
import { inRoot } from "../support/paths.ts";
import { pythonFor } from "../support/python.ts";
import { Pair, readRows, writeRows } from "../support/rows.ts";

const RUNS = ["plain", "phrases", "plan", "both"] as const;
const PLANS = ["PNP", "NPN", "PPN", "NNP", "NPP", "PNN"].map((plan) =>
  [...plan].map((each) => (each === "P" ? "POSITIVE" : "NEGATIVE")),
);

/** For a text with few names: its three longest words. */
const longWordsIn = (text: string) =>
  [...new Set(text.match(/\p{L}+/gu))].sort((a, b) => b.length - a.length).slice(0, 3);

const { values: flags } = parseArgs({
  options: {
    model: withDefault("facebook/bart-large-cnn"),
    input: withDefault("data/cnndm/test.jsonl"),
    template: withDefault("{source}"),
    runs: withDefault(RUNS.join()),
    phrases: withDefault("names"),
    count: withDefault(30),
    options: withDefault("{}"),
    out: withDefault("build/checks"),
  },
});
const runs = flags.runs.split(",").map((name) => oneOf(name, RUNS));
const phrases = oneOf(flags.phrases, ["names", "long"]);

const rows = readRows(flags.input, Pair, numberFlag("count", flags.count)).map((row, index) => ({
  id: row.id,
  source: flags.template.replace("{source}", () => row.source),
  reference: row.reference,
  require: phrases === "names" ? namesIn(row.reference) : longWordsIn(row.source),
  plan: PLANS[index % PLANS.length]!,
}));

async function outputsOf(run: (typeof RUNS)[number]): Promise<object[]> {
  await using model = await loadGenerator(flags.model);
  await using guide = run === "plan" || run === "both" ? await loadGuide(SENTIMENT_GUIDE) : undefined;
  const inputs = rows.map(({ source, require, plan }) => ({
    source,
    require: run === "phrases" || run === "both" ? require : [],
    structure: guide && { plan, guide },
  }));
  const outputs: object[] = [];
  for await (const outcome of model.generateMany(inputs, JSON.parse(flags.options) as GenerateOptions)) {
    if (outcome.error) throw outcome.error;
    const { text, sentences, finish } = outcome;
    outputs.push({ ...rows[outputs.length], source: undefined, run, text, sentences, finish });
  }
  return outputs;
}

mkdirSync(flags.out, { recursive: true });
const pathOf = (run: string) => join(flags.out, `${run}.jsonl`);
for (const run of runs) if (!existsSync(pathOf(run))) writeRows(pathOf(run), await outputsOf(run));
const judge = [inRoot("tools/checks/judge.py"), "--guide", SENTIMENT_GUIDE, "--count", flags.count];
execFileSync(pythonFor("tools/checks"), [...judge, ...runs.map(pathOf)], { stdio: "inherit" });
