// Compares fp32 outputs with transformers', token for token, and measures how close each difference is to a tie.
//
//   npx tsx tools/checks/parity.ts [--threads N] REFERENCE.jsonl...    (from tools/reference/make_generations.py)
import { parseArgs, isDeepStrictEqual as same } from "node:util";
import { type LogitsRule, loadGenerator, type TextGenerator } from "@steerbeam/decoding";
import { DEFAULT_THREADS, numberFlag, withDefault } from "../support/flags.ts";
import { markdownTable, type TableRow } from "../support/table.ts";
import { type Reference, readReferences } from "./references.ts";

const LEAST_EQUAL = 0.98;
/** In nats. Summing in another order moves an fp32 score by up to about 1e-4. */
const BIASES = [1e-5, 1e-4, 1e-3];

/** The smallest bias towards the reference's tokens that makes our search choose them, if a small one does. */
async function tieMargin(model: TextGenerator, { source, options, tokenIds }: Reference): Promise<number | undefined> {
  for (const bias of BIASES) {
    const favour: LogitsRule = (tokens, generated) => {
      const next = tokenIds[generated];
      const onPath = next !== undefined && same(tokens.slice(tokens.length - generated), tokenIds.slice(0, generated));
      return { biases: onPath ? [[next, bias]] : [] };
    };
    if (same((await model.generate(source, { ...options, rules: [favour] })).tokenIds, tokenIds)) return bias;
  }
  return undefined;
}

async function compare(model: TextGenerator, rows: readonly Reference[]): Promise<TableRow> {
  const differences: string[] = [];
  for (const row of rows) {
    const { tokenIds, text } = await model.generate(row.source, row.options);
    if (same(tokenIds, row.tokenIds) && text === row.text) continue;
    const margin = same(tokenIds, row.tokenIds) ? undefined : await tieMargin(model, row);
    if (!margin) process.exitCode = 1;
    differences.push(`${row.id}: ${margin ? `a tie within ${margin}` : "NOT a tie"}`);
  }
  const equal = rows.length - differences.length;
  if (equal < LEAST_EQUAL * rows.length) process.exitCode = 1;
  return { equal: `${equal} of ${rows.length}`, differences: differences.join("; ") };
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { threads: withDefault(DEFAULT_THREADS) },
});
const table: TableRow[] = [];
for (const { model: name, rows } of readReferences(positionals)) {
  await using model = await loadGenerator(name, { precision: "fp32", threads: numberFlag("threads", values.threads) });
  for (const beams of new Set(rows.map(({ options }) => options.beams))) {
    const cases = rows.filter(({ options }) => options.beams === beams);
    table.push({ model: name, beams, ...(await compare(model, cases)) });
  }
}
console.log(markdownTable(table));
