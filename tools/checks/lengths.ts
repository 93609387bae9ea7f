// Checks `maxChars` with `wholeSentences` and a required name, on news.
//
//   npx tsx tools/checks/lengths.ts [--model NAME] [--input FILE] [--max-chars N] [--count N] [--threads N] [--out FILE]
//
// The exit status is 1 if a summary is too long or lacks its name.
import { parseArgs } from "node:util";
import { loadGenerator } from "@steerbeam/decoding";
import { requiredNames } from "../support/controls.ts";
import { DEFAULT_THREADS, numberFlag, withDefault } from "../support/flags.ts";
import { Pair, readRows, writeRows } from "../support/rows.ts";
import { mean } from "../support/statistics.ts";
import { markdownTable } from "../support/table.ts";

const { values: flags } = parseArgs({
  options: {
    model: withDefault("facebook/bart-large-cnn"),
    input: withDefault("data/cnndm/test.jsonl"),
    "max-chars": withDefault(155),
    count: withDefault(Infinity),
    threads: withDefault(DEFAULT_THREADS),
    out: withDefault("build/lengths.jsonl"),
  },
});
const maxChars = numberFlag("max-chars", flags["max-chars"]);
/** An ending is the model's own if it gives the last mark this probability. */
const PLAUSIBLE = 0.1;

const inputs = readRows(flags.input, Pair, numberFlag("count", flags.count)).map((row) => ({
  source: row.source,
  require: requiredNames(row).slice(0, 1),
}));
await using model = await loadGenerator(flags.model, { threads: numberFlag("threads", flags.threads) });
const rows: { text: string; name: string; stop: number; warnings: string[] }[] = [];
const options = { maxChars, wholeSentences: true, maxSourceTokens: 512, explain: true };
for await (const outcome of model.generateMany(inputs, options)) {
  if (outcome.error) throw outcome.error;
  const { text, explanation, warnings } = outcome;
  const stop = Math.exp(explanation!.path.findLast((token) => /[.!?]/.test(token.text))?.logProb ?? -Infinity);
  rows.push({ text, name: inputs[rows.length]!.require[0] ?? "", stop, warnings: warnings.map(({ code }) => code) });
}
writeRows(flags.out, rows);

const count = (holds: (row: (typeof rows)[number]) => boolean) => rows.filter(holds).length;
const obeying = count(({ text, name }) => text.length <= maxChars && text.includes(name));
if (obeying < rows.length) process.exitCode = 1;
const summary = {
  summaries: rows.length,
  "within the limit, with the name": obeying,
  "ending as the model would": count(({ text, stop }) => /[.!?]['"’”)]*$/.test(text) && stop >= PLAUSIBLE),
  "mean characters": mean(rows.map(({ text }) => text.length)).toFixed(0),
};
console.log(markdownTable([summary]));
