// From what a search found to text.
import type { Answer, Candidate } from "@steerbeam/core-native";
import { sentencesIn } from "@steerbeam/metrics/text";
import type { Tokenizer } from "../checkpoint/types.js";
import { type Constraint, constraintsIn, forbiddenIn } from "../constraints/phrases/compile.js";
import { cutAtStop } from "../constraints/stop.js";
import { type PlannedSentence, planned } from "../scorers/guide.js";
import type { GivenScore } from "../scorers/own.js";
import type { SupportedSentence } from "../scorers/support/index.js";
import type { RankedChoice } from "../search/choice.js";
import type { DraftSentence } from "../search/draft.js";
import type { Commit } from "../search/effects.js";
import { type Finished, type Hypothesis, pathOf } from "../search/hypothesis.js";
import type { ModelFacts, Request } from "./request.js";
import { spansIn } from "./token-spans.js";

export interface GeneratedText {
  /** The new text alone. */
  readonly text: string;
  /** How many tokens were generated, special ones included. */
  readonly tokens: number;
  readonly tokenIds: readonly number[];
  /** The sum of the model's log-probabilities of the tokens, before any rule. One that the checkpoint or `prefix` forces counts 0. */
  readonly logProb: number;
  /**
   * What ended it: the model, the length limit, the plan's last sentence, the `bound` of a length in characters or
   * sentences, a text of `stop`, or `maxTime`.
   */
  readonly finish: "eos" | "length" | "plan" | "bound" | "stop" | "time";
  /** One for each required phrase, in order, then one for each that the source called for. */
  readonly constraints: readonly Constraint[];
  /** Empty without a plan. */
  readonly sentences: readonly PlannedSentence[];
  /** With a checker: each sentence's verdict. Its evidence has offsets into `phrasesFrom`, or else the source. */
  readonly support?: readonly SupportedSentence[];
  /** With `scorers`: what each said of the output, or of each sentence. */
  readonly scores?: readonly GivenScore[];
  /** With `schema`: the text, parsed. */
  readonly value?: unknown;
  /** With `tokenLogProbs`: each token that adds to the text, and the model's likeliest in its place. */
  readonly tokenLogProbs?: readonly (ScoredToken & { readonly top: readonly ScoredToken[] })[];
}

export interface ScoredToken {
  readonly text: string;
  /** In UTF-8. A token may hold only part of a character. */
  readonly bytes: readonly number[];
  /** The model's own, before any rule. */
  readonly logProb: number;
}

/** What any search found. */
export interface Found extends Omit<Finished, "reason"> {
  readonly finish: GeneratedText["finish"];
  readonly sentences: readonly DraftSentence[];
  /** The plan's last labels, where it ended short of them. */
  readonly unwritten: readonly string[];
  readonly choices?: readonly RankedChoice[];
  /** From `rivalsAlong`. */
  readonly answers?: readonly Answer[];
}

export type Decoder = Pick<ModelFacts, "tokenizer" | "vocabulary">;

/** What is left of a character whose bytes the limit fell among. */
const HALF_CHARACTER = /\s*\uFFFD+$/;
/** Enough tokens to hold the last character, and any markers after it. */
const LAST_TOKENS = 8;

/** A tokenizer may spoil a whole run of byte tokens whose end is cut, so it gets only those that end in a character. */
export async function decodeWhole(ids: readonly number[], { tokenizer, vocabulary }: Decoder): Promise<string> {
  let end = ids.length;
  while (vocabulary.spell(ids.slice(Math.max(0, end - LAST_TOKENS), end)).endsWith("\uFFFD")) end--;
  return (await tokenizer.decode(ids.slice(0, end))) + vocabulary.spell(ids.slice(end)).replace(HALF_CHARACTER, "");
}

/** The checkpoint's own clean-up of spaces, unless it would undo a required phrase or make a forbidden one. */
function cleanUpFor(text: string, { phrases }: Request, tokenizer: Tokenizer): (text: string) => string {
  const verdicts = (each: string) =>
    [...constraintsIn(each, phrases).map(({ met }) => met), ...forbiddenIn(each, phrases)].join();
  const tidied = tokenizer.tidy(text);
  const tidies = tidied !== text && verdicts(tidied) === verdicts(text);
  return (each) => (tidies ? tokenizer.tidy(each) : each).replace(HALF_CHARACTER, "");
}

/** A token of white space alone belongs to the word after it. */
function withCosts(constraints: Constraint[], text: string, last: Hypothesis, { task }: Request): Constraint[] {
  if (constraints.length === 0) return constraints;
  const [path, spans] = [pathOf(last), spansIn(text, last.node.tokens(), task.spell)];
  const places = spans.map((span, at) => (span.start < span.end ? span : spans[at + 1]));
  return constraints.map((each) => {
    if (!each.met) return each;
    const isOwn = (at: number) => places[at] && places[at].end > each.start! && places[at].start < each.end!;
    return { ...each, cost: path.reduce((sum, { loss }, at) => sum + (isOwn(at) ? loss : 0), 0) };
  });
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

/** Scorers remember, so they are asked again only where the finished text differs from what the search saw. */
async function givenScores(
  output: string,
  planned: readonly DraftSentence[],
  { ownScorers, task: { source } }: Request,
): Promise<GivenScore[]> {
  const parts =
    planned.length > 0 ? planned : sentencesIn(output).map(({ text }) => ({ text: ` ${text}`, label: undefined }));
  const sentences = parts.map(({ text, label }, at) => {
    const before = parts
      .slice(0, at)
      .map((part) => part.text)
      .join("")
      .trim();
    return { source, before, text: text.trim(), label };
  });
  const given = ownScorers.map(async (own, scorer) => {
    const items = own.at === "sentence" ? sentences : [{ source, before: "", text: output.trim() }];
    const scores = (await own.score(items)) as Pick<GivenScore, "score" | "details">[];
    return items.map(({ text }, at) => ({ scorer, text, ...scores[at]! }));
  });
  return (await Promise.all(given)).flat();
}

function finishOf(found: Found, { shaping, task }: Request, stopped: boolean): GeneratedText["finish"] {
  if (task.deadline?.missed) return "time";
  if (stopped) return "stop";
  if (!shaping) return found.finish;
  return shaping.cutShort(found, task.maxNewTokens) ? "length" : "eos";
}

/** With the text that was `kept` before a stop, only the tokens that begin within it. */
function scoredTokens(
  answers: readonly Answer[],
  { vocabulary }: Decoder,
  kept?: string,
): GeneratedText["tokenLogProbs"] {
  const isInk = (byte: number) => byte > 0x20;
  let left = kept === undefined ? Infinity : Buffer.from(kept).filter(isInk).length;
  const spelt = ({ token, logProb }: Candidate): ScoredToken => {
    const bytes = [...vocabulary.bytes.subarray(vocabulary.start(token), vocabulary.end(token))];
    return { text: vocabulary.spell([token]), bytes, logProb };
  };
  return answers
    .map(({ scored, ranked }) => ({ ...spelt(scored[0]!), top: ranked.map(spelt) }))
    .filter(({ bytes }) => {
      const isKept = bytes.length > 0 && left > 0;
      left -= bytes.filter(isInk).length;
      return isKept;
    });
}

export async function outputOf(found: Found, request: Request, decoder: Decoder): Promise<GeneratedText> {
  const { hypothesis, sentences } = found;
  const { shaping, phrases, options } = request;
  const tokenIds = hypothesis.node.tokens();
  // A shaped text is exactly what its matcher read.
  const decoded = shaping?.textOf(tokenIds) ?? (await decodeWhole(tokenIds, decoder));
  const uncut = cutAtStop(decoded, options.stop);
  const cleanUp = shaping ? String : cleanUpFor(uncut, request, decoder.tokenizer);
  // The clean-up can make a stop text, as well as undo one.
  const cleaned = cleanUp(uncut);
  const text = cutAtStop(cleaned, options.stop);
  const stopped = uncut !== decoded || text !== cleaned;
  return {
    text,
    tokens: tokenIds.length,
    tokenIds,
    logProb: hypothesis.logProb,
    finish: finishOf(found, request, stopped),
    // From the text itself, not from the search's account of it.
    constraints: withCosts((shaping?.constraintsIn ?? constraintsIn)(text, phrases), text, hypothesis, request),
    sentences: sentences.map((each) => planned(each, cleanUp(each.text))),
    ...(shaping?.parse && { value: await shaping.parse(text) }),
    ...(found.answers && { tokenLogProbs: scoredTokens(found.answers, decoder, stopped ? text : undefined) }),
    ...(request.support && { support: await request.support.report(text) }),
    ...(request.ownScorers.length > 0 && { scores: await givenScores(text, sentences, request) }),
  };
}
