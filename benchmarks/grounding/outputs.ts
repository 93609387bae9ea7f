// Summaries with and without `grounded`, and what became of their truth, their length and their quality.
import { join } from "node:path";
import { type GenerateOptions, loadGenerator, type TextGenerator } from "@steerbeam/decoding";
import { rouge, splitSentences } from "@steerbeam/metrics";
import { requiredNames } from "../../tools/support/controls.ts";
import { Pair, readRows, writeRows } from "../../tools/support/rows.ts";
import { mean, sum } from "../../tools/support/statistics.ts";
import { percent, type TableRow } from "../../tools/support/table.ts";
import { memo } from "../support/memo.ts";
import { inventedIn, openJudge, words } from "./judge.ts";
import type { Settings } from "./settings.ts";
import { withInterval } from "./statistics.ts";

export const TASKS = {
  cnndm: { model: "facebook/bart-large-cnn", prompt: "", options: { maxSourceTokens: 1024 } },
  xsum: { model: "google/flan-t5-base", prompt: "Summarize: ", options: { maxSourceTokens: 512 } },
};

const fourGrams = (text: string): string[] =>
  words(text).flatMap((_, at, all) => (at < 3 ? [] : all.slice(at - 3, at + 1).join()));

async function summarise(model: TextGenerator, [prompt, options]: readonly [string, GenerateOptions]) {
  const { text, support = [] } = await model.generate(prompt, options);
  return {
    text,
    flagged: support.filter(({ supported }) => !supported).length,
    copies: support.filter(({ copied }) => copied).length,
  };
}

export async function outputRows(task: keyof typeof TASKS, named: boolean, settings: Settings): Promise<TableRow[]> {
  const { data, work, threads, parity, count } = settings;
  const { model, prompt, options } = TASKS[task];
  const rows = readRows(join(data, task, "test.jsonl"), Pair)
    .filter((_, at) => at % 2 === parity)
    .slice(0, count);
  const phrases = rows.map((row) => (named ? requiredNames(row) : []));
  const rougeOf = (text: string, { reference }: Pair) =>
    100 * rouge({ candidate: text, references: [reference] }, { stem: true }).rougeL.f1;
  await using judge = openJudge(settings);
  const table: TableRow[] = [];
  let plain: number[] | undefined;
  for (const grounded of [false, true]) {
    const name = `${task}${named ? ", names" : ""}${grounded ? ", grounded" : ""}`;
    const file = join(work, name.replaceAll(", ", "-"));
    await using known = memo(`${file}.memo`, () => loadGenerator(model, { threads }), summarise);
    const requests = rows.map(
      ({ source }, at) =>
        [
          prompt + source,
          {
            ...options,
            // Phrases set their own width.
            ...(!named && { beams: 4 }),
            require: phrases[at],
            ...(grounded && { grounded, phrasesFrom: source }),
          },
        ] as const,
    );
    const outputs = (await known.map(name, requests)).map((output, at) => ({
      ...rows[at]!,
      ...output,
      require: phrases[at]!,
    }));
    const unsupported = await judge.unsupported(outputs);
    const invented = outputs.map(({ text, source, require }) => inventedIn(text, [source, ...require].join(" ")));
    writeRows(
      `${file}.jsonl`,
      outputs.map((output, at) => ({ ...output, unsupported: unsupported[at], invented: invented[at] })),
    );
    const copied = outputs.flatMap(({ text, source }) => {
      const held = new Set(fourGrams(source));
      return fourGrams(text).map((gram) => Number(held.has(gram)));
    });
    const scores = outputs.map((output) => rougeOf(output.text, output));
    table.push({
      run: name,
      "with an invented fact": invented.filter(({ length }) => length > 0).length,
      "unsupported sentences": `${unsupported.flat().length} of ${sum(outputs.map(({ text }) => splitSentences(text).length))}`,
      flagged: grounded ? sum(outputs.map(({ flagged }) => flagged)) : "",
      "copied whole": grounded ? sum(outputs.map(({ copies }) => copies)) : "",
      words: mean(outputs.map(({ text }) => words(text).length)).toFixed(1),
      "4-grams copied": percent(mean(copied), 0),
      "ROUGE-L": mean(scores).toFixed(1),
      "change, 95%":
        plain &&
        withInterval(
          scores.map((score, at) => score - plain![at]!),
          mean,
          1,
        ),
    });
    plain = scores;
  }
  return table;
}
