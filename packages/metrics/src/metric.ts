// Builds the methods that every metric has.
import type { Items } from "./batches.js";
import { checkItem, type TextItem } from "./item.js";
import { checkOptions, type Rules } from "./options.js";
import type { BootstrapOptions } from "./resampling.js";
import { itemResult, signatureOf } from "./results.js";
import type { MetricResult, Scorer, SyncScorer } from "./scorer.js";
import {
  CORPUS_RULES,
  type Comparison,
  type CorpusOptions,
  type CorpusResult,
  RunningTally,
  type Tally,
} from "./tally.js";
import type { TextScorer } from "./text-scorer.js";

export interface CompareOptions extends Pick<CorpusOptions, "threads" | "signal"> {
  readonly bootstrap?: BootstrapOptions;
}

/** Options may be left out when none is required. */
type OptionsArgument<Options> = Partial<Options> extends Options ? [options?: Options] : [options: Options];

export interface CorpusMetric<Input, Options, Scores> {
  /** Scores a list or a stream of items, off the event loop and in bounded memory. */
  corpus(
    items: Items<Input>,
    ...options: OptionsArgument<Options & CorpusOptions<Scores>>
  ): Promise<CorpusResult<Scores>>;
  /** Starts a corpus to which items are added in parts. */
  tally(...options: OptionsArgument<Options & CorpusOptions<Scores>>): Tally<Input, Scores>;
  /** A paired significance test between two systems' outputs for the same items, in the same order. */
  compare(
    system: Items<Input>,
    baseline: Items<Input>,
    ...options: OptionsArgument<Options & CompareOptions>
  ): Promise<Comparison>;
}

export interface Metric<Input, Options, Scores> extends CorpusMetric<Input, Options, Scores> {
  /** Scores one item, on the caller's thread. */
  (item: Input, options?: Options): MetricResult<Scores>;
}

export interface TextMetric<Options, Scores> extends Metric<TextItem, Options, Scores> {
  /** Tokenises the references once, and returns a function that scores a candidate against them. */
  prepare(references: readonly string[], options?: Options): (candidate: string) => MetricResult<Scores>;
}

export interface Definition<Options, Made> {
  /** The exported name, for error messages. */
  readonly name: string;
  readonly rules: Rules<Options>;
  scorer(options: Options): Made;
}

export function scorerFor<Options, Made>(
  definition: Definition<Options, Made>,
  options: unknown = {},
  more = {},
): Made {
  checkOptions(definition.name, options, { ...definition.rules, ...more });
  return definition.scorer(options as Options);
}

export function corpusMetric<Input, Options, Scores>(
  definition: Definition<Options, Scorer<Input, Scores>>,
): CorpusMetric<Input, Options, Scores> {
  const { onItem: _, ...compareRules } = CORPUS_RULES;
  const tally = (options: CorpusOptions<Scores> = {}) =>
    new RunningTally(scorerFor(definition, options, CORPUS_RULES), options);
  return {
    tally,
    async corpus(items: Items<Input>, options?: CorpusOptions<Scores>) {
      const corpus = tally(options);
      await corpus.add(items);
      return corpus.result();
    },
    async compare(system: Items<Input>, baseline: Items<Input>, options: CompareOptions = {}) {
      const resampled = () =>
        new RunningTally(scorerFor(definition, options, compareRules), {
          ...options,
          bootstrap: options.bootstrap || true,
        });
      const [ours, theirs] = [resampled(), resampled()];
      await ours.add(system);
      await theirs.add(baseline);
      return ours.compare(theirs);
    },
  };
}

export function metric<Input, Options, Scores>(
  definition: Definition<Options, SyncScorer<Input, Scores>>,
): Metric<Input, Options, Scores> {
  const scoreItem = (item: Input, options?: Options) => {
    const scorer = scorerFor(definition, options);
    scorer.check(item);
    return itemResult(scorer, item, signatureOf(scorer, "item", scorer.referenceCount(item)), scorer.measureSync(item));
  };
  return Object.assign(scoreItem, corpusMetric(definition));
}

export function textMetric<Options, Scores>(
  definition: Definition<Options, TextScorer<Scores>>,
): TextMetric<Options, Scores> {
  const prepare = (given: readonly string[], options?: Options) => {
    const scorer = scorerFor(definition, options);
    checkItem({ candidate: "", references: given });
    const references = [...given];
    const measure = scorer.prepare(references);
    const signature = signatureOf(scorer, "item", references.length);
    return (candidate: string) => {
      const item = { candidate, references };
      scorer.check(item);
      return itemResult(scorer, item, signature, measure(candidate));
    };
  };
  return Object.assign(metric(definition), { prepare });
}
