// A source and options, checked against a model and turned into tokens: all that can fail before the model runs.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Defaults } from "../checkpoint/defaults.js";
import type { Translator } from "../checkpoint/languages.js";
import type { Tokenizer } from "../checkpoint/types.js";
import { compilePhrases, type Phrases } from "../constraints/phrases/compile.js";
import { onceEach, type StandIn } from "../constraints/stand-ins.js";
import type { Vocabulary } from "../constraints/vocabulary.js";
import type { CopyGate } from "../heads/copy-gate/gate.js";
import type { GeneratorShape } from "../models/model.js";
import { ownScorer } from "../scorers/own.js";
import type { NamedCheckers } from "../scorers/support/checker.js";
import type { SupportScorer } from "../scorers/support/index.js";
import { all, type ConstraintState, FREE } from "../search/constraint.js";
import type { Deadline } from "../search/deadline.js";
import type { RevisionSettings } from "../search/revision.js";
import { combineRules, type LogitsRule } from "../search/rules.js";
import type { Scorer } from "../search/scorer.js";
import type { SentenceEnd } from "../search/sentence-ending.js";
import type { Task } from "../search/task.js";
import { Trace } from "../search/trace.js";
import { quote } from "../validate.js";
import { encodePrefix, extentFor, stopsFor } from "./extent.js";
import { factsFor, supportFor } from "./grounding.js";
import { LengthRules } from "./length.js";
import { type MemoryBudget, memoryFor } from "./memory.js";
import type { Conversation } from "./messages.js";
import { encodeOpeners } from "./openers.js";
import type { GenerateOptions } from "./options.js";
import { shapeNamedIn } from "./shape-checks.js";
import { shapingFor } from "./shapes/index.js";
import { refuseInner, type Shaping } from "./shapes/shaping.js";
import { encodeSource } from "./source.js";
import {
  allocationFor,
  candidatesFor,
  chooseSeed,
  outputStrategy,
  planStrategy,
  randomnessFor,
  type Strategy,
  sentenceSettings,
} from "./strategy.js";
import type { GenerateWarning } from "./warning.js";

/** What a reasoning model wrote before its answer. */
export interface Thinking {
  /** Without its markers. */
  readonly text: string;
  /** How many tokens it took, with its markers. */
  readonly tokens: number;
}

/** What a request needs to know of a model. */
export interface ModelFacts {
  readonly shape: GeneratorShape;
  readonly defaults: Defaults;
  readonly tokenizer: Tokenizer;
  readonly vocabulary: Vocabulary;
  readonly readGate: (gate: CopyGate) => Promise<Float32Array>;
  readonly memory: MemoryBudget;
  readonly checkers: NamedCheckers;
  readonly translator: Translator;
}

export interface Request {
  readonly options: GenerateOptions;
  readonly phrases: Phrases;
  /** The encoder's input, or the prompt less its last token. */
  readonly context: Int32Array;
  readonly copyGate: Float32Array | undefined;
  readonly task: Omit<Task, "tree">;
  /** The lowest that the task's limit may be set, and its constraint under another limit. */
  readonly fewestTokens: number;
  readonly constraintWithin: (maxNewTokens: number) => ConstraintState;
  /** Set where the prompt ends with the model's thinking. */
  readonly thinking?: Thinking;
  readonly strategy: Strategy;
  readonly sentenceEnd: SentenceEnd;
  readonly shaping: Shaping | undefined;
  /** Whether a search that is stuck may go back over any of its text. */
  readonly mayRetract: boolean;
  /** Set where sentences are scored with no plan. */
  readonly revision: RevisionSettings | undefined;
  /** Set where whole outputs are scored. */
  readonly ranking: { readonly scorers: readonly Scorer[]; readonly best: number } | undefined;
  readonly support: SupportScorer | undefined;
  readonly ownScorers: readonly Scorer[];
  /** The memory to set aside for it. */
  readonly bytes: number;
  readonly seed: number | undefined;
  readonly warnings: readonly GenerateWarning[];
}

const isList = (value: unknown): boolean => Array.isArray(value);

/** A caller's rule is checked here, so that a mistake in it is named as such. */
function guarded(rule: LogitsRule, vocabularySize: number): LogitsRule {
  const isToken = (token: number) => Number.isInteger(token) && token >= 0 && token < vocabularySize;
  return (tokens, generated) => {
    const edits = rule([...tokens], generated) ?? {};
    const { banned = [], biases = [], ...unknown } = edits;
    const isShaped = isList(banned) && isList(biases) && biases.every(isList);
    if (edits.constructor !== Object || Object.keys(unknown).length > 0 || !isShaped) {
      throw new SteerbeamError(
        "INVALID_RULE",
        "A rule must return, at once, { banned: [token], biases: [[token, bias]] } or part of it.",
      );
    }
    const wrong = [
      ...banned.filter((token) => !isToken(token)),
      ...biases.filter(([id, bias]) => !(isToken(id) && bias < 1e30)),
    ];
    if (wrong.length === 0) return { banned, biases };
    throw new SteerbeamError(
      "INVALID_RULE",
      `A rule gave ${quote(wrong[0])}. Tokens are whole numbers below ${vocabularySize}, and a bias is finite or -Infinity.`,
    );
  };
}

export function rulesFor(
  options: GenerateOptions,
  { defaults, shape, tokenizer }: ModelFacts,
  minNewTokens: number,
): Task["edits"] {
  const eos = defaults.eos_token_id;
  // It would leave a hole in a word.
  const unknown = options.to !== undefined || options.protect ? tokenizer.unknownTargetId : undefined;
  return combineRules({
    eos,
    minNewTokens,
    repetitionPenalty: options.repetitionPenalty ?? defaults.repetition_penalty,
    noRepeatNgram: options.noRepeatNgram ?? (shapeNamedIn(options) ? 0 : defaults.no_repeat_ngram_size),
    bannedSequences: [
      ...defaults.bad_words_ids.filter((sequence) => sequence.length > 1 || !eos.includes(sequence[0]!)),
      ...defaults.suppress_tokens.map((token) => [token]),
      ...(unknown === undefined || eos.includes(unknown) ? [] : [[unknown]]),
    ],
    bannedAtStart: {
      tokens: defaults.begin_suppress_tokens,
      place: shape.kind === "encoder-decoder" && defaults.forced_bos_token_id !== undefined ? 1 : 0,
    },
    custom: (options.rules ?? []).map((rule) => guarded(rule, shape.vocabularySize)),
  });
}

function narrowBeamWarnings({ beams }: GenerateOptions, owed: number): GenerateWarning[] {
  if (beams === undefined || beams > owed) return [];
  const message =
    `The required phrases take ${owed} tokens and \`beams\` is ${beams}, so they may crowd to the start. ` +
    "Leave it unset for a beam that fits them.";
  return [{ code: "NARROW_BEAM", message }];
}

const droppedWarning = (problem: string): GenerateWarning => ({
  code: "PHRASE_DROPPED",
  message: `An extracted phrase was dropped: ${problem}.`,
});

function filterOf({ enforce, filterRank = 5, filterProbability = 0 }: GenerateOptions): Task["filter"] {
  return enforce === "filter" ? { rank: filterRank, probability: filterProbability } : undefined;
}

/** What a call has worked out before its request. */
interface Asked extends Pick<Request, "phrases" | "warnings"> {
  readonly standIns?: readonly StandIn[] | undefined;
  readonly conversation?: Conversation | undefined;
  readonly deadline?: Deadline | undefined;
  /** Positions that neither the prompt nor the output may take. */
  readonly spare?: number | undefined;
}

export async function prepareRequest(
  source: string,
  asked: Asked,
  options: GenerateOptions,
  model: ModelFacts,
): Promise<Request> {
  const { shape, defaults, vocabulary } = model;
  const { structure, system, chat = system !== undefined } = options;
  const decoderOnly = shape.kind === "decoder-only";
  const seed = chooseSeed(options, defaults);
  const before = decoderOnly && !chat ? source : "";
  const filter = filterOf(options);
  const { standIns = [], conversation, deadline, spare = 0 } = asked;
  const bare = options.phrasesFrom ?? source;
  const shaping = await shapingFor(options, bare, model, before);
  const opening = await encodePrefix(options, asked.phrases, model, before);
  const { phrases, dropped, constraint } = await compilePhrases(asked.phrases, model, {
    before: shaping?.isJson ? "" : before,
    standIns: standIns.map(({ text }) => text),
    room: new LengthRules(options, defaults, shape, 0, opening.length).phraseRoom(),
  });
  const compulsory = filter ? 0 : constraint.owed;
  const words = all(constraint, factsFor(bare, options, phrases, shaping, model, before));
  const bound = shaping && (shaping.around(words, opening) ?? refuseInner(options, phrases));

  const lengths = new LengthRules(options, defaults, shape, bound ? 0 : compulsory, opening.length, bound);
  const { ids, warnings } = await encodeSource(source, { ...options, conversation }, model, lengths.reserve() + spare);
  const { minNewTokens, maxNewTokens } = lengths.limits(ids.length + spare);
  const prefix = decoderOnly ? [...ids] : [defaults.decoder_start_token_id!];
  const support = await supportFor(bare, options, phrases, model, before);
  const ownScorers = (options.scorers ?? []).map(ownScorer);
  const scorers = [...(support ? [support] : []), ...ownScorers];
  const at = (place: Scorer["at"]) => scorers.filter((scorer) => scorer.at === place);
  const ranking = at("output").length > 0 ? { scorers: at("output"), best: options.best ?? 1 } : undefined;
  const best = ranking ? candidatesFor(options) : options.best;
  const draws = randomnessFor(options, defaults, seed ?? options.seed ?? 0, ids);
  const bySentence = { ...sentenceSettings(options, defaults, draws, phrases), scorers: at("sentence") };
  const randomness = seed === undefined ? undefined : draws;
  const strategy: Strategy = structure
    ? planStrategy(structure, bySentence, await encodeOpeners(structure, model, before), best)
    : bound?.choosing
      ? { kind: "choice", ...bound.choosing, best: best ?? 1, randomness }
      : outputStrategy({ ...options, best }, defaults, randomness, constraint.owedAfresh, ids.length);
  const extent = await extentFor(options, phrases, model, before, bySentence.sentenceEnd);
  const marker = prefix.length === 1 ? defaults.forced_bos_token_id : undefined;
  const unshaped = bound
    ? FREE
    : all(words, extent, onceEach(standIns, vocabulary), await stopsFor(options, phrases, model));
  const constraintWithin = (limit: number) =>
    bound?.constraint(limit - Number(lengths.forcedLast !== undefined)) ?? unshaped;

  return {
    options,
    fewestTokens: Math.max(lengths.needed(), minNewTokens),
    constraintWithin,
    sentenceEnd: bySentence.sentenceEnd,
    shaping,
    mayRetract: shaping !== undefined && words !== FREE,
    phrases,
    seed,
    context: decoderOnly ? ids.slice(0, -1) : ids,
    copyGate: options.copy && (await model.readGate(options.copy)),
    strategy,
    revision: !structure && bySentence.scorers.length > 0 ? bySentence : undefined,
    ranking,
    support,
    ownScorers,
    bytes: memoryFor(strategy, { constraint, maxNewTokens }, minNewTokens, model.memory),
    task: {
      prefix,
      eos: defaults.eos_token_id,
      minNewTokens,
      maxNewTokens,
      forcedFirst: marker === undefined ? opening : [marker, ...opening],
      forcedLast: lengths.forcedLast,
      edits: rulesFor(options, model, minNewTokens),
      renormalise: defaults.renormalize_logits,
      source: bare,
      constraint: constraintWithin(maxNewTokens),
      allocation: allocationFor(options, best),
      fullStop: vocabulary.fullStop,
      filter,
      spell: (tokens) => vocabulary.spell(tokens),
      deadline,
      trace: options.explain ? new Trace() : undefined,
    },
    warnings: [
      ...warnings,
      ...asked.warnings,
      ...dropped.map(droppedWarning),
      ...narrowBeamWarnings(options, bound?.choosing ? 0 : compulsory),
    ],
  };
}
