import { availableParallelism } from "node:os";
import { crc32 } from "node:zlib";
import { SteerbeamError } from "@steerbeam/core-native";
import { checkAt, checkIterable, type Items, measureInOrder } from "./batches.js";
import { isRecord, type Rules, wholeNumber } from "./options.js";
import {
  type Bootstrap,
  type BootstrapOptions,
  bootstrapSettings,
  type Difference,
  differencesOf,
  type Interval,
  intervalsOf,
  type Sample,
} from "./resampling.js";
import { corpusWarnings, itemResult, signatureOf } from "./results.js";
import type { MetricResult, MetricWarning, Scorer, Sums } from "./scorer.js";

export interface CorpusOptions<Scores = unknown> {
  /** The scores do not depend on it. @default the number of cores */
  readonly threads?: number;
  /** Stops the work between batches. */
  readonly signal?: AbortSignal;
  /** Receives each item's own result, in order. */
  readonly onItem?: (result: MetricResult<Scores>, index: number) => void;
  /** Adds confidence intervals. Memory then grows with the corpus, by a few numbers for each item. */
  readonly bootstrap?: boolean | BootstrapOptions;
}

export const CORPUS_RULES: Rules<CorpusOptions> = {
  threads: wholeNumber(1, 1024),
  signal: { expected: "an AbortSignal", accepts: (value) => value instanceof AbortSignal },
  onItem: { expected: "a function", accepts: (value) => typeof value === "function" },
  bootstrap: {
    expected: "true, false or { samples, seed, confidence }",
    accepts: (value) => typeof value === "boolean" || isRecord(value),
  },
};

export type CorpusResult<Scores> = MetricResult<Scores> & {
  /** The number of items. */
  readonly count: number;
  /** With `bootstrap`: an interval for each main score, such as the F1 of `rouge2`. */
  readonly intervals?: Readonly<Record<string, Interval>>;
};

export interface Comparison {
  readonly count: number;
  /** One for each main score. */
  readonly differences: Readonly<Record<string, Difference>>;
  readonly signature: string;
  /** Those of both systems. */
  readonly warnings: readonly MetricWarning[];
}

/** The running statistics of a corpus. */
export interface Tally<Input, Scores> {
  /** Throws what `add` would throw for this item, so that a caller can set a bad item aside. */
  check(item: Input): void;
  /** Scores more items. If it fails, so does every later call, since part of the corpus is missing. */
  add(items: Items<Input>): Promise<void>;
  /** The scores of all the items added so far. */
  result(): Promise<CorpusResult<Scores>>;
  /** Tests this system against a baseline that was scored on the same items, in order. Both need `bootstrap`. */
  compare(baseline: Tally<Input, Scores>): Promise<Comparison>;
}

export class RunningTally<Input, Scores> implements Tally<Input, Scores> {
  readonly #scorer: Scorer<Input, Scores>;
  readonly #options: CorpusOptions<Scores>;
  readonly #bootstrap: Bootstrap | undefined;
  readonly #sums: Float64Array;
  /** For each warning rule, the items that it applies to. */
  readonly #warned: number[];
  /** Kept only for resampling. */
  #rows: Float64Array[] = [];
  /** Likewise: a checksum of each item's targets. */
  readonly #checksums: number[] = [];
  #count = 0;
  /** Keyed by the number of references. */
  readonly #itemSignatures = new Map<number, string>();
  #added: Promise<void> = Promise.resolve();

  constructor(scorer: Scorer<Input, Scores>, options: CorpusOptions<Scores>) {
    const { bootstrap } = options;
    this.#scorer = scorer;
    this.#options = options;
    this.#bootstrap = bootstrap ? bootstrapSettings(bootstrap === true ? {} : bootstrap) : undefined;
    this.#sums = new Float64Array(scorer.width);
    this.#warned = scorer.warnings.map(() => 0);
  }

  check(item: Input): void {
    this.#scorer.check(item);
  }

  add(items: Items<Input>): Promise<void> {
    this.#added = this.#added.then(async () => {
      checkIterable(items);
      const { threads = availableParallelism(), signal } = this.#options;
      await measureInOrder(this.#scorer, this.#scorer.fit ? await this.#fit(items) : items, {
        threads,
        signal,
        firstIndex: this.#count,
        onBatch: (batch, rows) => this.#take(batch, rows),
      });
    });
    return this.#added;
  }

  async result(): Promise<CorpusResult<Scores>> {
    await this.#settle();
    const count = this.#count;
    const warnings = corpusWarnings(this.#scorer.warnings, count, this.#affected());
    const result = { ...this.#scorer.scores(this.#totals()), signature: this.#signature(), warnings };
    if (!this.#bootstrap) return { ...result, count };
    return { ...result, count, intervals: await intervalsOf(this.#sample(), this.#bootstrap) };
  }

  async compare(baseline: Tally<Input, Scores>): Promise<Comparison> {
    if (!(baseline instanceof RunningTally) || !this.#bootstrap || !baseline.#bootstrap) {
      throw new SteerbeamError("INVALID_OPTION", "compare takes two tallies that were made with the bootstrap option.");
    }
    await Promise.all([this.#settle(), baseline.#settle()]);
    const [count, signature] = [this.#count, this.#signature()];
    if (count !== baseline.#count) {
      const counts = `The system has ${count} items and the baseline has ${baseline.#count}.`;
      throw new SteerbeamError("COUNT_MISMATCH", `${counts} A paired test needs the same items from both.`);
    }
    if (signature !== baseline.#signature()) {
      const both = `The system was scored as ${signature} and the baseline as ${baseline.#signature()}.`;
      throw new SteerbeamError("CONFLICTING_OPTIONS", `${both} Use the same options and references for both.`);
    }
    const stray = this.#checksums.findIndex((checksum, index) => checksum !== baseline.#checksums[index]);
    if (stray >= 0) {
      const targets = this.#itemSignatures.has(0) ? "phrases or source" : "references";
      const message = `Item ${stray}: the system and the baseline differ in their ${targets}. Give the same items in the same order.`;
      throw new SteerbeamError("REFERENCE_MISMATCH", message);
    }
    const warnings = corpusWarnings(this.#scorer.warnings, count, this.#affected(), baseline.#affected());
    const differences = await differencesOf(this.#sample(), baseline.#sample(), this.#bootstrap);
    return { count, differences, signature, warnings };
  }

  async #fit(items: Items<Input>): Promise<Input[]> {
    if (this.#count > 0) {
      const message = `With these options, ${this.#scorer.name} depends on the whole corpus. Add it in one call.`;
      throw new SteerbeamError("CONFLICTING_OPTIONS", message);
    }
    const all: Input[] = [];
    for await (const item of items) checkAt(this.#scorer, item, all.push(item) - 1);
    await this.#scorer.fit?.(all);
    return all;
  }

  #take(items: readonly Input[], rows: Float64Array): void {
    const scorer = this.#scorer;
    const sums = this.#sums;
    const { onItem } = this.#options;
    let references = -1;
    let signature = "";
    for (let index = 0, at = 0; index < items.length; index++, at += sums.length) {
      for (let i = 0; i < sums.length; i++) sums[i]! += rows[at + i]!;
      if (references !== scorer.referenceCount(items[index]!)) {
        references = scorer.referenceCount(items[index]!);
        signature = this.#itemSignatures.get(references) ?? signatureOf(scorer, "item", references);
        this.#itemSignatures.set(references, signature);
      }
      onItem?.(itemResult(scorer, items[index]!, signature, rows, at), this.#count + index);
    }
    this.#count += items.length;
    for (const [rule, { applies }] of scorer.warnings.entries()) {
      for (let index = 0; index < items.length; index++) {
        if (applies(items[index]!, rows, index * sums.length)) this.#warned[rule]!++;
      }
    }
    if (!this.#bootstrap) return;
    this.#rows.push(rows);
    for (const item of items) this.#checksums.push(scorer.targets(item).reduce((sum, text) => sum + crc32(text, 1), 0));
  }

  #totals(): Sums {
    return { values: this.#sums, at: 0, count: this.#count, level: "corpus" };
  }

  /** For each warning rule, the items that it applies to, or 0 if they do not affect the score. */
  #affected(): number[] {
    return this.#scorer.warnings.map(({ matters }, rule) =>
      matters?.(this.#totals()) === false ? 0 : this.#warned[rule]!,
    );
  }

  async #settle(): Promise<void> {
    await this.#added;
    if (this.#count === 0) throw new SteerbeamError("NO_ITEMS", "There are no items to score. Give at least one.");
    this.#scorer.checkCorpus?.(this.#totals());
  }

  #signature(): string {
    const [first, ...others] = this.#itemSignatures.keys();
    const signature = signatureOf(this.#scorer, "corpus", others.length > 0 ? "var" : first!);
    if (!this.#bootstrap) return signature;
    const { samples, seed, confidence } = this.#bootstrap;
    return `${signature}|bs:${samples}|seed:${seed}|ci:${confidence}`;
  }

  #sample(): Sample<Scores> {
    const rows = new Float64Array(this.#count * this.#scorer.width);
    let at = 0;
    for (const batch of this.#rows) {
      rows.set(batch, at);
      at += batch.length;
    }
    this.#rows = [rows];
    return { scorer: this.#scorer, rows, sums: this.#sums.slice(), count: this.#count };
  }
}
