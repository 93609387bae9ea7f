// Compares fp32 outputs with transformers', token for token, and measures how close each difference is to a tie.
//
//   node tools/checks/parity.mjs [--threads N] REFERENCE.jsonl...    (from tools/reference/make_generations.py)
import { parseArgs } from "node:util";
import { loadGenerator } from "@steerbeam/decoding";
import { readRows } from "../../benchmarks/support/rows.mjs";
import { markdownTable } from "../../benchmarks/support/table.mjs";

const LEAST_EQUAL = 0.98;
/** Nudges to a token's score, in nats. Summing in another order moves an fp32 score by up to about 1e-4. */
const NUDGES = [1e-5, 1e-4, 1e-3];

const same = (a, b) => a.length === b.length && a.every((token, at) => token === b[at]);

/** The smallest nudge towards the reference's tokens that makes our search choose them, if a small one does. */
async function tieMargin(model, { source, options, tokenIds }) {
  for (const nudge of NUDGES) {
    const favour = (tokens, generated) => {
      const onPath =
        generated < tokenIds.length && same(tokens.slice(tokens.length - generated), tokenIds.slice(0, generated));
      return { biases: onPath ? [[tokenIds[generated], nudge]] : [] };
    };
    if (same((await model.generate(source, { ...options, rules: [favour] })).tokenIds, tokenIds)) return nudge;
  }
  return undefined;
}

async function compare(path, threads) {
  const rows = readRows(path);
  const model = await loadGenerator(rows[0].model, { precision: "fp32", threads });
  const table = [];
  for (const beams of new Set(rows.map(({ options }) => options.beams))) {
    const cases = rows.filter(({ options }) => options.beams === beams);
    const margins = [];
    for (const row of cases) {
      const { tokenIds, text } = await model.generate(row.source, row.options);
      if (!same(tokenIds, row.tokenIds) || text !== row.text)
        margins.push([row.id, same(tokenIds, row.tokenIds) ? undefined : await tieMargin(model, row)]);
    }
    const equal = cases.length - margins.length;
    if (equal < LEAST_EQUAL * cases.length || margins.some(([, margin]) => !margin)) process.exitCode = 1;
    const differences = margins.map(([id, margin]) => `${id}: ${margin ? `a tie within ${margin}` : "NOT a tie"}`);
    table.push({
      model: rows[0].model,
      beams,
      equal: `${equal} of ${cases.length}`,
      differences: differences.join("; "),
    });
  }
  await model.dispose();
  return table;
}

const { values, positionals } = parseArgs({ allowPositionals: true, options: { threads: { type: "string" } } });
const table = [];
for (const path of positionals) table.push(...(await compare(path, values.threads && Number(values.threads))));
console.log(markdownTable(table));
