// A model writes for real schemas: under tight limits, and against the same text with no schema.
import { join } from "node:path";
import { loadGenerator, SteerbeamError, type TextGenerator } from "@steerbeam/decoding";
import { validatorOf } from "../../tools/support/grammars.ts";
import { writeRows } from "../../tools/support/rows.ts";
import { median } from "../../tools/support/statistics.ts";
import { percent, type TableRow } from "../../tools/support/table.ts";
import { askPeer, type Setup } from "./setup.ts";

const MOST_TOKENS = 256;
/** The prompt shows this much of a schema. */
const SHOWN = 400;
const TIMED = 40;

const promptFor = (schema: object) => `Write an example as JSON. Its schema: ${JSON.stringify(schema).slice(0, SHOWN)}`;

/** As the refusal of a limit that is too low gives it. Infinity if the schema is refused. */
async function leastLimit(model: TextGenerator, schema: object): Promise<number> {
  try {
    await model.generate("JSON", { schema, chat: true, maxNewTokens: 1 });
    return 1;
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    return Number(/ to (\d+) or more/.exec(error.message)?.[1] ?? Infinity);
  }
}

/** The first schemas that Steerbeam and Ajv both take, and that fit the highest limit. */
async function usable(model: TextGenerator, { rows }: Setup, count: number) {
  const found = [];
  for (const { id, schema } of rows) {
    const [least, validate] = [await leastLimit(model, schema), validatorOf(schema)];
    if (validate && least <= MOST_TOKENS) found.push({ id, schema, least, validate, prompt: promptFor(schema) });
    if (found.length === count) break;
  }
  return found;
}

function isValid(text: string, validate: (value: unknown) => boolean): boolean {
  try {
    return validate(JSON.parse(text));
  } catch {
    return false;
  }
}

export async function limitRows(setup: Setup): Promise<TableRow[]> {
  await using model = await loadGenerator(setup.model, { threads: setup.threads });
  // A tenth get the least limit, a tenth the highest, and the rest lie evenly between on a log scale.
  const rows = (await usable(model, setup, setup.count))
    .map((row, at) => ({ ...row, limit: Math.round(row.least * (MOST_TOKENS / row.least) ** ((at % 10) / 9)) }))
    .sort((a, b) => a.limit - b.limit);
  const inputs = rows.map(({ prompt, schema, limit }) => ({ source: prompt, schema, maxNewTokens: limit }));
  const ours: { text: string; early: boolean }[] = [];
  for await (const outcome of model.generateMany(inputs, { chat: true, sample: true, seed: 0 })) {
    if (outcome.error) throw outcome.error;
    if (outcome.tokens > rows[ours.length]!.limit) throw new Error(`An output is past its limit: ${outcome.text}`);
    ours.push({ text: outcome.text, early: outcome.finish === "length" });
  }
  const jobs = rows.map(({ prompt, schema, limit }) => ({ prompt, schema: JSON.stringify(schema), limit }));
  const engines = { Steerbeam: ours.map(({ text }) => text), llguidance: askPeer<string>("outputs", jobs, setup) };
  writeRows(
    join(setup.work, "outputs.jsonl"),
    rows.map(({ id, limit }, at) => ({ id, limit, ...ours[at], peer: engines.llguidance[at] })),
  );
  return Object.entries(engines).map(([engine, texts]) => ({
    engine,
    outputs: texts.length,
    valid: texts.filter((text, at) => isValid(text, rows[at]!.validate)).length,
    "closed early, with a warning": engine === "Steerbeam" ? ours.filter(({ early }) => early).length : "",
  }));
}

/** Whole calls, prompt included. The free one is led along the same tokens by a bias. */
export async function speedRows(setup: Setup): Promise<TableRow[]> {
  await using model = await loadGenerator(setup.model, { threads: setup.threads });
  const ratios: number[] = [];
  for (const { prompt, schema } of await usable(model, setup, TIMED)) {
    const started = performance.now();
    const shaped = await model.generate(prompt, { schema, chat: true, maxNewTokens: MOST_TOKENS });
    const between = performance.now();
    const free = await model.generate(prompt, {
      chat: true,
      maxNewTokens: shaped.tokens,
      rules: [(_, at) => ({ biases: [[shaped.tokenIds[at]!, 1e6]] })],
    });
    ratios.push((between - started) / (performance.now() - between));
    if (free.text !== shaped.text) throw new Error(`The free text differs: ${free.text}`);
  }
  return [
    {
      schemas: ratios.length,
      "time with the schema over time without, median": median(ratios).toFixed(2),
      "faster with it": percent(ratios.filter((ratio) => ratio < 1).length / ratios.length, 0),
    },
  ];
}
