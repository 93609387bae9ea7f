// Turns statistics into results, each with its signature and its warnings.
import { createRequire } from "node:module";
import type { MetricResult, MetricWarning, Scorer, Sums, WarningRule } from "./scorer.js";

const { version } = createRequire(import.meta.url)("../package.json") as { version: string };

/** In sacreBLEU's style. `references` is "var" where items differ, and 0 for a metric that takes none. */
export function signatureOf<Input, Scores>(
  scorer: Scorer<Input, Scores>,
  level: Sums["level"],
  references: number | "var",
): string {
  let signature = references === 0 ? scorer.name : `${scorer.name}|nrefs:${references}`;
  for (const [name, value] of Object.entries(scorer.settings(level))) {
    signature += `|${name}:${value === true ? "yes" : value === false ? "no" : value}`;
  }
  return `${signature}|steerbeam:${version}`;
}

const NO_WARNINGS: readonly MetricWarning[] = Object.freeze([]);

export function itemResult<Input, Scores>(
  scorer: Scorer<Input, Scores>,
  item: Input,
  signature: string,
  values: Float64Array,
  at = 0,
): MetricResult<Scores> {
  const sums = { values, at, count: 1, level: "item" } as const;
  let warnings = NO_WARNINGS;
  for (const { code, text, applies, matters } of scorer.warnings) {
    if (applies(item, values, at) && (matters?.(sums) ?? true)) {
      warnings = [...warnings, { code, message: `The item has ${text}` }];
    }
  }
  // The fields are set in place, since a copy would cost as much as a short pair's edit distance.
  const result = scorer.scores(sums) as Scores & { signature: string; warnings: readonly MetricWarning[] };
  result.signature = signature;
  result.warnings = warnings;
  return scorer.details ? Object.assign(result, scorer.details(item)) : result;
}

/** One warning for each rule that affects an item. The lists have, for each rule, how many of the `count` items it does. */
export function corpusWarnings<Input>(
  rules: readonly WarningRule<Input>[],
  count: number,
  inSystem: readonly number[],
  inBaseline = inSystem,
): MetricWarning[] {
  return rules.flatMap(({ code, text }, index) => {
    const [ours, theirs] = [inSystem[index]!, inBaseline[index]!];
    if (ours + theirs === 0) return [];
    const subject =
      ours === theirs
        ? `${ours} of ${count} ${count === 1 ? "item" : "items"} ${ours === 1 ? "has" : "have"}`
        : `${ours} of the system's ${count} items and ${theirs} of the baseline's have`;
    return [{ code, message: `${subject} ${text}` }];
  });
}
