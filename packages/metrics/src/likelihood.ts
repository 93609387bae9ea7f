// How likely a language model finds texts.
import { SteerbeamError } from "@steerbeam/core-native";
import { checkText, invalidItem } from "./item.js";
import { type CorpusMetric, corpusMetric } from "./metric.js";
import { isRecord, withMethods } from "./options.js";
import type { Scorer } from "./scorer.js";
import { EMPTY_CANDIDATE } from "./warnings.js";

export interface LikelihoodItem {
  /** What the model reads first. A decoder-only model needs none. */
  readonly source?: string;
  readonly candidate: string;
}

export interface LikelihoodMetricOptions {
  /** A generator from `loadGenerator`. Its `name`, if it has one, goes into the signature. */
  readonly model: {
    readonly name?: string;
    likelihood(
      source: string,
      texts: readonly string[],
    ): Promise<readonly { readonly logProb: number; readonly tokens: number; readonly truncated?: boolean }[]>;
  };
}

/** A corpus pools its items' tokens. */
export interface LikelihoodScores {
  /** The mean log-probability of a token. */
  readonly score: number;
  readonly perplexity: number;
  readonly logProb: number;
  readonly tokens: number;
}

const WIDTH = 3;
/** The most texts in one call to the model. */
const CALL = 1000;

function likelihoodScorer({ model }: LikelihoodMetricOptions): Scorer<LikelihoodItem, LikelihoodScores> {
  if (!model) throw new SteerbeamError("INVALID_OPTION", "likelihood needs a model. Make one with loadGenerator.");
  return {
    name: "likelihood",
    width: WIDTH,
    batchSize: 2 ** 16,
    settings: () => ({ model: model.name ?? "unnamed" }),
    check(item) {
      if (!isRecord(item)) throw invalidItem("An item", "{ source, candidate }", item);
      return checkText(item.candidate, "The candidate") + checkText(item.source ?? "", "The source");
    },
    referenceCount: () => 0,
    targets: ({ source = "" }) => [source],
    async measure(items) {
      const bySource = new Map<string, number[]>();
      for (const [at, { source = "" }] of items.entries())
        (bySource.get(source) ?? bySource.set(source, []).get(source)!).push(at);
      const rows = new Float64Array(items.length * WIDTH);
      const measureAll = async ([source, places]: [string, number[]]) => {
        const given = await model.likelihood(
          source,
          places.map((at) => items[at]!.candidate),
        );
        for (const [index, { logProb, tokens, truncated }] of given.entries()) {
          rows.set([logProb, tokens, truncated ? 1 : 0], places[index]! * WIDTH);
        }
      };
      const calls = [...bySource].flatMap(([source, places]) =>
        places.flatMap((_, at): [string, number[]][] =>
          at % CALL === 0 ? [[source, places.slice(at, at + CALL)]] : [],
        ),
      );
      await Promise.all(calls.map(measureAll));
      return rows;
    },
    scores({ values, at }) {
      const [logProb = 0, tokens = 0] = values.subarray(at);
      return { score: logProb / tokens, perplexity: Math.exp(-logProb / tokens), logProb, tokens };
    },
    mainScores: ({ score, perplexity }) => ({ likelihood: score, perplexity }),
    warnings: [
      EMPTY_CANDIDATE,
      {
        code: "TEXT_CUT",
        text: "a source that was cut to fit the model.",
        applies: (_, values, at) => values[at + 2]! > 0,
      },
    ],
  };
}

/** The log-probability of candidates under a model. For one text, the model's own `likelihood` will do. */
export const likelihood: CorpusMetric<LikelihoodItem, LikelihoodMetricOptions, LikelihoodScores> = corpusMetric({
  name: "likelihood",
  rules: { model: withMethods("a generator from loadGenerator", "likelihood") },
  scorer: likelihoodScorer,
});
