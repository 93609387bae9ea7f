// All the chosen metrics, run over one pass of the rows.
import { basename } from "node:path";
import type { Difference, Interval, MetricResult, MetricWarning, Tally } from "@steerbeam/metrics";
import { CATALOG } from "./catalog.js";
import type { Entry, Figure } from "./entry.js";
import type { ScoreFlags } from "./flags.js";
import type { Resources } from "./resources.js";
import type { Fields, Row } from "./rows.js";

/** A checked row: an item for each metric, and no other field, so that long sources do not wait in memory. */
export interface Checked {
  readonly id: unknown;
  readonly items: readonly unknown[];
  readonly baselineItems: readonly unknown[] | undefined;
}

/** Several metrics' results as one. */
export interface Scores {
  /** By their keys in the JSON. */
  readonly values: Record<string, unknown>;
  readonly signatures: readonly string[];
  readonly warnings: readonly MetricWarning[];
}

export interface Summary extends Scores {
  readonly figures: readonly Figure[];
  /** By the names of the figures. */
  readonly intervals: Readonly<Record<string, Interval>> | undefined;
  readonly comparison: Readonly<Record<string, Difference>> | undefined;
}

interface Column {
  readonly entry: Entry;
  readonly system: Tally<unknown, object>;
  readonly baseline: Tally<unknown, object> | undefined;
  /** Of the block in hand, where each item's result is wanted. */
  readonly itemResults: MetricResult<object>[];
}

export class Scoreboard {
  readonly #columns: readonly Column[];
  readonly #resources: Resources;
  /** Scores by a tagger are not comparable with those by the guide, or by another tagger. */
  readonly #judgeSignature: readonly string[];

  constructor(flags: ScoreFlags, resources: Resources) {
    const { threads, samples, seed } = flags;
    const bootstrap = (flags.bootstrap ?? flags.baseline) !== undefined && { samples, seed };
    this.#resources = resources;
    this.#judgeSignature = flags.tagger === undefined ? [] : [`tagger:${basename(flags.tagger)}`];
    const settings = { ...flags, ...resources };
    this.#columns = flags.metrics.map((name) => {
      const entry = CATALOG[name];
      const itemResults: MetricResult<object>[] = [];
      const onItem =
        flags.perItem === undefined ? undefined : (result: MetricResult<object>) => itemResults.push(result);
      const system = entry.start(settings, { threads, bootstrap, onItem });
      const baseline = flags.baseline === undefined ? undefined : entry.start(settings, { threads, bootstrap });
      return { entry, system, baseline, itemResults };
    });
  }

  /** Throws if any metric cannot score the row, so that all of them see the same rows. */
  check({ id, fields, baseline }: Row): Checked {
    const itemsOf = (row: Fields) =>
      this.#columns.map(({ entry, system }) => {
        const item = entry.itemOf(row);
        system.check(item);
        return item;
      });
    return { id, items: itemsOf(fields), baselineItems: baseline && itemsOf(baseline) };
  }

  /** Gives each row's scores under --per-item, and otherwise none. */
  async add(rows: readonly Checked[]): Promise<Scores[]> {
    for (const [index, { system, baseline }] of this.#columns.entries()) {
      await system.add(rows.map(({ items }) => items[index]));
      await baseline?.add(rows.map(({ baselineItems }) => baselineItems![index]));
    }
    const byColumn = this.#columns.map(({ itemResults }) => itemResults.splice(0));
    return byColumn[0]!.map((_, row) => this.#merge(byColumn.map((results) => results[row]!)));
  }

  async summary(): Promise<Summary> {
    const corpus = await Promise.all(this.#columns.map(({ system }) => system.result()));
    const comparisons = await Promise.all(
      this.#columns.map(({ system, baseline }) => baseline && system.compare(baseline)),
    );
    const results = corpus.map(({ count: _, intervals: __, ...result }) => result);
    const united = <T>(parts: (Record<string, T> | undefined)[]): Record<string, T> | undefined =>
      parts[0] && Object.assign({}, ...parts);
    return {
      ...this.#merge(results),
      figures: results.flatMap(({ signature: _, warnings: __, ...scores }, index) =>
        this.#columns[index]!.entry.figures(scores, this.#resources),
      ),
      intervals: united(corpus.map(({ intervals }) => intervals)),
      comparison: united(comparisons.map((comparison) => comparison?.differences)),
    };
  }

  #merge(results: readonly MetricResult<object>[]): Scores {
    const values: Record<string, unknown> = {};
    for (const [index, { signature: _, warnings: __, ...scores }] of results.entries()) {
      const { key } = this.#columns[index]!.entry;
      if (key === undefined) Object.assign(values, scores);
      else values[key] = scores;
    }
    const signatures = [...results.map(({ signature }) => signature), ...this.#judgeSignature];
    return { values, signatures, warnings: results.flatMap(({ warnings }) => warnings) };
  }
}
