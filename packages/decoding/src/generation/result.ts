import { SteerbeamError } from "@steerbeam/core-native";
import { findPhrases } from "@steerbeam/metrics/text";
import type { Tokenizer } from "../checkpoint/types.js";
import { type Constraint, constraintsIn } from "../constraints/phrases/compile.js";
import { type PlannedSentence, planned } from "../scorers/guide.js";
import type { DraftSentence } from "../search/draft.js";
import type { Commit } from "../search/effects.js";
import type { Hypothesis } from "../search/hypothesis.js";
import { quote } from "../validate.js";
import { type Explanation, explain } from "./explanation.js";
import type { Request } from "./request.js";
import type { GenerateWarning } from "./warning.js";

export interface GeneratedText {
  /** The new text alone. */
  readonly text: string;
  /** How many tokens were generated, special ones included. */
  readonly tokens: number;
  readonly tokenIds: readonly number[];
  /** The sum of the model's log-probabilities of the tokens, before any rule. One that the checkpoint forces counts 0. */
  readonly logProb: number;
  /** What ended it: the model, the length limit, or the plan's last sentence. */
  readonly finish: "eos" | "length" | "plan";
  /** One for each required phrase, in order, then one for each that the source called for. */
  readonly constraints: readonly Constraint[];
  /** Empty without a plan. */
  readonly sentences: readonly PlannedSentence[];
}

export interface GenerateResult extends GeneratedText {
  /** Whether the source was cut to fit. */
  readonly truncated: boolean;
  /** The next best outputs, when `best` is above 1. */
  readonly alternatives: readonly GeneratedText[];
  /** The seed that gives this output again, if anything was drawn at random. */
  readonly seed?: number;
  readonly warnings: readonly GenerateWarning[];
  /** Only when `explain` asks for it. */
  readonly explanation?: Explanation;
}

/** What any search found. */
export interface Found {
  readonly hypothesis: Hypothesis;
  readonly finish: GeneratedText["finish"];
  readonly sentences: readonly DraftSentence[];
}

/** The checkpoint's own clean-up of spaces, unless it would undo a required phrase or make a forbidden one. */
function cleanUpFor(text: string, { phrases }: Request, tokenizer: Tokenizer): (text: string) => string {
  const verdicts = (each: string) =>
    [...constraintsIn(each, phrases), ...findPhrases(each, phrases.forbid, { ignoreCase: phrases.ignoreCase })]
      .map(({ met }) => met)
      .join();
  const tidied = tokenizer.tidy(text);
  return tidied === text || verdicts(tidied) !== verdicts(text) ? (same) => same : (each) => tokenizer.tidy(each);
}

/** Passes the output's sentences to `onSentence`, each once, from ever longer lists of its first ones. */
export function sentenceStream(request: Request, tokenizer: Tokenizer): (commit: Commit) => void {
  const onSentence = request.options.structure?.onSentence;
  let passed = 0;
  return ({ sentences }) => {
    for (; onSentence && passed < sentences.length; passed++) {
      const cleanUp = cleanUpFor(sentences.map(({ text }) => text).join(""), request, tokenizer);
      const sentence = planned(sentences[passed]!, cleanUp(sentences[passed]!.text));
      onSentence(
        sentence,
        constraintsIn(sentence.text, request.phrases).filter(({ met }) => met),
      );
    }
  };
}

async function outputOf(
  { hypothesis, finish, sentences }: Found,
  request: Request,
  tokenizer: Tokenizer,
): Promise<GeneratedText> {
  const tokenIds = hypothesis.node.tokens();
  const decoded = await tokenizer.decode(tokenIds);
  const cleanUp = cleanUpFor(decoded, request, tokenizer);
  const text = cleanUp(decoded);
  return {
    text,
    tokens: tokenIds.length,
    tokenIds,
    logProb: hypothesis.logProb,
    finish,
    // From the text itself, not from the search's account of it.
    constraints: constraintsIn(text, request.phrases),
    sentences: sentences.map((each) => planned(each, cleanUp(each.text))),
  };
}

function* warningsAbout(
  { finish, constraints, sentences }: GeneratedText,
  { task }: Request,
): Generator<GenerateWarning> {
  if (finish === "length") {
    const message = `The output was cut at its limit of ${task.maxNewTokens} tokens. Raise \`maxNewTokens\` for more.`;
    yield { code: "OUTPUT_CUT", message };
  }
  const missed = sentences.flatMap(({ met, label, predicted }, index) =>
    met ? [] : [`sentence ${index + 1} reads as ${quote(predicted)}, not ${quote(label)}`],
  );
  if (missed.length > 0) {
    const message = `The plan was not all met: ${missed.join("; ")}. More \`structure.options\`, or openers, may meet it.`;
    yield { code: "LABEL_MISSED", message };
  }
  if (task.filter) return;
  for (const { phrase } of constraints.filter(({ met }) => !met)) {
    const message = `${quote(phrase)} is missing: bans or the length limit blocked every way to write it.`;
    yield { code: "PHRASE_NOT_MET", message };
  }
}

export async function resultOf(
  found: readonly Found[],
  request: Request,
  tokenizer: Tokenizer,
): Promise<GenerateResult> {
  const [best, ...alternatives] = await Promise.all(found.map((each) => outputOf(each, request, tokenizer)));
  if (!best) {
    throw new SteerbeamError(
      "NO_OUTPUT",
      "The bans leave the model nothing to write. Remove some, or raise `topK` or `topP`.",
    );
  }
  const explanation = explain(best.text, found[0]!, request.task);
  return {
    ...best,
    truncated: request.warnings.some(({ code }) => code === "SOURCE_CUT"),
    alternatives,
    ...(request.seed === undefined ? {} : { seed: request.seed }),
    warnings: [...request.warnings, ...warningsAbout(best, request)],
    ...(explanation && { explanation }),
  };
}
