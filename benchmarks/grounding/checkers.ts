// Checkers against the human labels of QAGS. The blend that scores a row is fitted on the other half of the rows.
import { join } from "node:path";
import { type Checker, loadChecker } from "@steerbeam/decoding";
import {
  BLEND,
  blended,
  type Entailment,
  type Examined,
  examine,
  SourceIndex,
  SUPPORTED,
} from "@steerbeam/metrics/text";
import { z } from "zod";
import { readRows } from "../../tools/support/rows.ts";
import { percent, type TableRow } from "../../tools/support/table.ts";
import { memo } from "../support/memo.ts";
import type { Settings } from "./settings.ts";
import { areaUnderCurve, fitted, type Scored, withInterval } from "./statistics.ts";

const Row = z.object({
  origin: z.string(),
  source: z.string(),
  sentences: z.array(z.string()),
  supported: z.array(z.boolean()),
});
const ORIGINS = ["cnndm", "xsum"];

type Blend = typeof BLEND.model;
type Pair = Parameters<Entailment["entails"]>[0][number];

interface Labelled {
  readonly origin: string;
  readonly sentences: readonly (Examined & { readonly label: boolean })[];
}

/** The two origins count alike, whatever their sizes. */
function blendFor(rows: readonly Labelled[]): Blend {
  const names = Object.keys(BLEND.model).filter((name) => name !== "bias") as Exclude<keyof Blend, "bias">[];
  const examples = ORIGINS.flatMap((origin) => {
    const open = rows.flatMap((row) => (row.origin === origin ? row.sentences : [])).filter(({ features }) => features);
    return open.map(({ features, label }) => ({
      features: names.map((name) => features![name]),
      label,
      weight: 1 / open.length,
    }));
  });
  const weights = fitted(examples);
  return Object.fromEntries(["bias", ...names].map((name, at) => [name, Number(weights[at]!.toFixed(2))])) as Blend;
}

function figuresOf(rows: readonly (readonly Scored[])[]): TableRow {
  const refused = rows.flat().filter(({ score }) => score < SUPPORTED);
  const caught = refused.filter(({ label }) => !label).length;
  return {
    AUC: withInterval(rows, (some) => areaUnderCurve(some.flat()), 3),
    precision: percent(caught / refused.length, 0),
    recall: percent(caught / rows.flat().filter(({ label }) => !label).length, 0),
  };
}

export async function checkerRows(name: string, { data, work, threads }: Settings): Promise<TableRow[]> {
  const ask = async (checker: Checker, pair: Pair) => (await checker.entails([pair]))[0]!;
  await using known = memo(join(work, `${encodeURIComponent(name)}.jsonl`), () => loadChecker(name, { threads }), ask);
  const model: Entailment | undefined =
    name === "overlap" ? undefined : { name, entails: (pairs) => known.map(name, pairs) };
  const rows: Labelled[] = [];
  for (const { origin, source, sentences, supported } of readRows(join(data, "qags/test.jsonl"), Row)) {
    const examined = await examine(new SourceIndex(source), sentences, model);
    rows.push({ origin, sentences: examined.map((each, at) => ({ ...each, label: supported[at]! })) });
  }
  console.error(`${name}, fitted on every row: ${JSON.stringify(blendFor(rows))}`);
  const blends = [1, 0].map((half) => blendFor(rows.filter((_, at) => at % 2 === half)));
  const scored = rows.map(({ sentences }, at) =>
    sentences.map((each) => ({ score: blended(each, blends[at % 2]!), label: each.label })),
  );
  return ORIGINS.map((origin) => ({
    checker: name,
    origin,
    ...figuresOf(scored.filter((_, at) => rows[at]!.origin === origin)),
  }));
}
