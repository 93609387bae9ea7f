// Runs all the chosen metrics over one pass of the rows.
import { basename } from "node:path";
import type { MetricResult } from "@steerbeam/metrics";
import { CATALOG, type Resources } from "./catalog.js";
import type { ScoreFlags } from "./flags.js";
import { textItemOf } from "./items.js";
import type { Row } from "./rows.js";

type Result = MetricResult<object>;

export type Scoreboard = ReturnType<typeof scoreboard>;
export type Checked = ReturnType<Scoreboard["check"]>;
export type Summary = Awaited<ReturnType<Scoreboard["summary"]>>;

const scoresOf = ({ signature: _, warnings: __, ...scores }: Result) => scores;

/** Merges the metrics' records, if they have any. */
const united = <T>(parts: (T | undefined)[]): T | undefined => parts[0] && Object.assign({}, ...parts);

export function scoreboard(flags: ScoreFlags, resources: Resources) {
  const { threads, samples, seed } = flags;
  const bootstrap = (flags.bootstrap ?? flags.baseline) !== undefined && { samples, seed };
  const all = { ...flags, ...resources };
  const metrics = flags.metrics.map((name) => {
    const { metric, key = name, flags: passed = [], options, itemOf = textItemOf, figures } = CATALOG[name];
    const settings = Object.fromEntries(passed.map((flag) => [flag, flags[flag]]));
    const tally = (onItem?: (result: Result) => void) =>
      metric.tally({ ...settings, ...options?.(all), threads, bootstrap, onItem });
    const itemResults: Result[] = [];
    const system = tally(flags.perItem === undefined ? undefined : (result) => itemResults.push(result));
    return { key, itemOf, figures, itemResults, system, baseline: flags.baseline === undefined ? undefined : tally() };
  });

  /** Joins a result of each metric into the fields of the JSON. */
  function merge(results: readonly Result[], warned: readonly Pick<Result, "warnings">[] = results) {
    const values = metrics.map(({ key }, at) => (key ? { [key]: scoresOf(results[at]!) } : scoresOf(results[at]!)));
    const signatures = results.map(({ signature }) => signature);
    // Scores by one tagger are not comparable with those by another, or by the guide.
    if (flags.tagger !== undefined) signatures.push(`tagger:${basename(flags.tagger)}`);
    // Metrics word a shared cause alike, so that it is reported once.
    const warnings = new Map(warned.flatMap((each) => each.warnings).map((warning) => [warning.message, warning]));
    return { values: united(values), signatures, warnings: [...warnings.values()] };
  }

  return {
    /**
     * Throws if any metric cannot score the row, so that all of them see the same rows. It keeps only the items,
     * `[systems, metrics]`, so that long sources do not wait in memory.
     */
    check: ({ id, systems }: Row) => ({
      id,
      items: systems.map((fields) =>
        metrics.map(({ itemOf, system }) => {
          const item = itemOf(fields, all);
          system.check(item);
          return item;
        }),
      ),
    }),

    /** Returns each row's scores under --per-item, and otherwise none. */
    async add(rows: readonly { items: unknown[][] }[]) {
      for (const [at, { system, baseline }] of metrics.entries()) {
        await system.add(rows.map(({ items }) => items[0]![at]));
        await baseline?.add(rows.map(({ items }) => items[1]![at]));
      }
      const byMetric = metrics.map(({ itemResults }) => itemResults.splice(0));
      return byMetric[0]!.map((_, row) => merge(byMetric.map((results) => results[row]!)));
    },

    async summary() {
      const corpus = await Promise.all(metrics.map(({ system }) => system.result()));
      const tests = await Promise.all(metrics.map(({ system, baseline }) => baseline && system.compare(baseline)));
      const results = corpus.map(({ count: _, intervals: __, ...result }) => result);
      return {
        ...merge(
          results,
          corpus.map((result, at) => tests[at] ?? result),
        ),
        count: corpus[0]!.count,
        figures: metrics.flatMap(({ figures }, at) => figures(scoresOf(results[at]!), resources)),
        intervals: united(corpus.map(({ intervals }) => intervals)),
        comparison: united(tests.map((test) => test?.differences)),
      };
    },
  };
}
