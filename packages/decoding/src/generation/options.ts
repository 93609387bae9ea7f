import type { Entailment, Phrase } from "@steerbeam/metrics";
import { z } from "zod";
import { isModelCode } from "../checkpoint/language-tokens.js";
import { languageOf } from "../checkpoint/languages.js";
import type { Constraint } from "../constraints/phrases/compile.js";
import { type Glossary, indexGlossary } from "../constraints/phrases/glossary.js";
import { type CopyGate, copyGateSchema } from "../heads/copy-gate/gate.js";
import type { Extractor } from "../heads/extractor/extractor.js";
import { MOST } from "../options.js";
import type { PlannedSentence } from "../scorers/guide.js";
import { checkPlan, type Guide, type GuideFunction, isGuide } from "../scorers/guide.js";
import { isScorer, type Scorer } from "../scorers/own.js";
import { segmentsOf } from "../search/draft.js";
import type { LogitsRule } from "../search/rules.js";
import type { SentenceEnd } from "../search/sentence-ending.js";
import type { Mix } from "../search/sentence-options.js";
import { abortSignal, callback, flag, refuseClash, schemasOf, settings, text, validate } from "../validate.js";
import { CHAT_VARIABLES } from "./chat-variables.js";
import { checkShape, SHAPE_SETTINGS } from "./shape-checks.js";
import type { JsonSchema, StandardSchema } from "./standard-schema.js";

/** Which kind of sentence comes where. */
export interface StructureOptions {
  /** One of the guide's labels for each sentence, or for each segment. */
  readonly plan: readonly string[];
  readonly guide: Guide | GuideFunction;
  /** What a label stands for: one `sentence`, the default, or a `segment` of one or more. */
  readonly unit?: "sentence" | "segment";
  /** The most sentences in all the segments together. Default: two for each, and two more. */
  readonly maxSentences?: number;
  /** Options written for each sentence of each draft. Default 8. */
  readonly options?: number;
  /**
   * How they are written. `beam-nucleus`, the default: one by beam search and the rest by nucleus sampling. `nucleus` and
   * `beam-sampling`: all in that way. `all`: one by beam search, and half of the rest in each of those two ways.
   */
  readonly mix?: Mix;
  /** Words with which up to half of the options begin, by label and best first. `true` takes the guide's own. */
  readonly openers?: boolean | Readonly<Record<string, readonly string[]>>;
  /** Drafts kept after each sentence. Default 4. */
  readonly keep?: number;
  /** The guide's weight against the model's mean log-probability. Default 1. */
  readonly guideWeight?: number;
  /** Whose labels count towards a draft's score: `all` its sentences', the default, or the `newest` one's. */
  readonly guideOn?: "all" | "newest";
  /** Replaces the built-in test for the end of a sentence. */
  readonly sentenceEnd?: SentenceEnd;
  /** Gets each sentence of the output once no draft disputes it, with the phrases that lie in its text. */
  readonly onSentence?: (sentence: PlannedSentence, phrases: readonly Constraint[]) => void;
}

/** Gives a source's key phrases, best first. */
export type ExtractFunction = (
  source: string,
  options: { readonly signal: AbortSignal },
) => readonly (string | { readonly text: string })[] | Promise<readonly (string | { readonly text: string })[]>;

/** Decoding options that are left unset come from the checkpoint. */
export interface GenerateOptions {
  /** Phrases that the output must hold as whole words. A list stands for any one of its entries; a repeat is owed twice. */
  readonly require?: readonly Phrase[];
  /** Phrases that it must not hold as whole words. */
  readonly forbid?: readonly string[];
  /** Whether the phrases of `require` must come in their order, with no overlap. */
  readonly ordered?: boolean;
  /** Whether phrases, required or forbidden, match in any case. */
  readonly ignoreCase?: boolean;
  /** `inflected` lets a phrase's last word take an ending or be part of a compound. Default `words`, unless `to` is set. */
  readonly match?: "words" | "inflected";
  /** Requires a term's target wherever the source holds the term. */
  readonly glossary?: Glossary;
  /** Requires the phrases that this finds in the source. One that cannot be met is dropped, with a warning. */
  readonly extract?: Extractor | ExtractFunction;
  /** Where the source also holds a prompt: the text itself, for the options that read it. Default: the source. */
  readonly phrasesFrom?: string;
  /**
   * `strict`, the default, writes every phrase. `filter` offers a phrase only where the model finds it plausible, and
   * gives the likeliest output, with or without it.
   */
  readonly enforce?: "strict" | "filter";
  /**
   * How a beam shares its places while phrases are owed. `adaptive`, the default, gives them where the race is close, and
   * ranks outputs by how well the phrases fit. `dba`, the filter's default, is dynamic beam allocation.
   */
  readonly allocation?: "adaptive" | "dba";
  /** The filter passes a token that is among this many likeliest. Default 5; 0 for no limit. */
  readonly filterRank?: number;
  /** The filter passes a token that has at least this probability. Default 0. */
  readonly filterProbability?: number;
  /** Mixes the source's own tokens into each step's distribution. From `loadCopyGate()`, for this model. */
  readonly copy?: CopyGate;
  readonly structure?: StructureOptions;
  /** Writes no number, weekday, month or name that the source lacks, and prefers sentences that it supports. */
  readonly grounded?: boolean;
  /**
   * What judges support: a checker from `loadChecker()`; a checkpoint's name, which is loaded once and kept; `overlap`,
   * which needs no model; or `none`, for the guarantee alone. Default: `loadChecker()`'s.
   */
  readonly checker?: Entailment | string;
  /** The caller's own judges of sentences or of whole outputs. */
  readonly scorers?: readonly Scorer[];

  /** The language to translate into, as a code such as `de`. It turns on `by: "sentence"`, `protect` and inflected matching. */
  readonly to?: string;
  /** The source's language, where the model has several. */
  readonly from?: string;
  /** `sentence` writes an output for each sentence of the source, and joins them with its own spacing. */
  readonly by?: "sentence" | "text";
  /** Keeps placeholders, tags, addresses and emoji exactly as they are, and whatever the listed patterns match. */
  readonly protect?: boolean | readonly (string | RegExp)[];

  /** The output is JSON that this schema allows, and the result has it parsed as `value`. */
  readonly schema?: JsonSchema | StandardSchema;
  /** The whole output matches this regular expression. */
  readonly pattern?: string | RegExp;
  /** The output is one of these, and the result ranks them all as `choices`. */
  readonly choice?: readonly string[];

  /** The output's opening words. */
  readonly prefix?: string;
  /** The most UTF-16 units in the text. One that would be longer ends at the best place for a full stop. */
  readonly maxChars?: number;
  /** Exactly this many sentences, each of them whole. */
  readonly sentences?: number;
  /** The text ends with a whole sentence, whatever limits it. */
  readonly wholeSentences?: boolean;

  /** The output ends before the first of these texts that the model writes. */
  readonly stop?: readonly string[];
  /** Seconds after which the search writes what it still owes, and ends. The source is read before they start. */
  readonly maxTime?: number;

  /** When unset, required phrases widen the checkpoint's beam. */
  readonly beams?: number;
  /** Outputs to return: the best, and the others as its `alternatives`. Default 1. */
  readonly best?: number;
  readonly minNewTokens?: number;
  /** When unset, the limit grows to fit the phrases and the plan. */
  readonly maxNewTokens?: number;
  /** A beam ranks outputs by their score over their length to this power. */
  readonly lengthPenalty?: number;
  /** No run of this many tokens is written twice. 0 turns the ban off. */
  readonly noRepeatNgram?: number;
  readonly repetitionPenalty?: number;
  readonly sample?: boolean;
  /** 0 for no limit. */
  readonly topK?: number;
  readonly topP?: number;
  /** A token is drawn only if it has at least this share of the likeliest one's probability. */
  readonly minP?: number;
  /** The share of the probability that typical sampling keeps. */
  readonly typicalP?: number;
  readonly temperature?: number;
  /**
   * One seed and one source give one output. Default: random with `sample`, and 0 for a plan. Any search takes a seed, so
   * that one can serve inputs of which only some draw; the result has a `seed` only if it was used.
   */
  readonly seed?: number;
  /** The caller's own rules, applied after the built-in ones. */
  readonly rules?: readonly LogitsRule[];
  /** Scores likely next tokens, taken from the source, ahead of the search. The output is the same. Default true. */
  readonly speculate?: boolean;

  /** Wraps the source in the checkpoint's chat template, as the user's turn. */
  readonly chat?: boolean;
  /** A system turn for the chat template. Implies `chat`. */
  readonly system?: string;
  /** Variables for the chat template, such as `{ enable_thinking: false }`. They are JSON data. */
  readonly chatVariables?: Readonly<Record<string, unknown>>;
  /** Default: the model's limit or, for T5, the length that it was trained on. */
  readonly maxSourceTokens?: number;
  /** What a longer source gets. Default `cut`, with a warning. */
  readonly truncate?: "cut" | "error";
  /** Adds `tokenLogProbs` to the result, with this many of the likeliest tokens at each place. */
  readonly tokenLogProbs?: number;
  /** Adds an `explanation` to the result. The output is the same. */
  readonly explain?: boolean;
  readonly signal?: AbortSignal;
}

const phrase = z
  .string(`a list of phrases, each of 1 to ${MOST.phraseLength} characters and not blank`)
  .regex(/\S/)
  .max(MOST.phraseLength);
const listOf = <T>(entry: z.ZodType<T>, least: number, most: number, what: string) =>
  z.array(entry, `a list of ${least} to ${most} ${what}`).min(least).max(most);
const phraseOrGroup = z.union([phrase, listOf(phrase, 1, MOST.required, "alternatives")], {
  error: "a list of phrases, or of lists of alternatives",
});

const isPlainObject = (value: unknown): boolean =>
  typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));

const isExtractor = (value: unknown): boolean =>
  typeof value === "function" || typeof (value as Partial<Extractor> | null)?.extract === "function";

const isChecker = (value: unknown): boolean =>
  typeof value === "string" ? value !== "" : typeof (value as Partial<Entailment> | null)?.entails === "function";

const language = z.custom((code) => languageOf(code) ?? isModelCode(code), "a language's code, such as de or pt-BR");

export const globalPattern = (pattern: string | RegExp): RegExp =>
  new RegExp(pattern, typeof pattern === "string" ? "gu" : `${pattern.flags.replace(/[gy]/g, "")}g`);

function isPattern(value: unknown): boolean {
  try {
    return (typeof value === "string" || value instanceof RegExp) && Boolean(globalPattern(value));
  } catch {
    return false;
  }
}

const SCORERS =
  'a list of { at: "sentence" or "output", score(items) }, with a weight from 0 to 1000 and a floor from 0 to 1';

// The table checks numbers, switches, choices, texts and functions. These are the options with more to them.
const structure = settings({
  plan: listOf(z.string("a list of labels, none of them empty").min(1), 1, MOST.sentences, "labels"),
  guide: z.custom(isGuide, "a guide from loadGuide(), or a function"),
  ...schemasOf("structure"),
  openers: z
    .union([flag, z.record(text, listOf(phrase, 0, MOST.required, "openers"))], {
      error: "true, or an object from labels to lists of opening words",
    })
    .optional(),
});

const schema = settings({
  ...schemasOf("generate"),
  ...SHAPE_SETTINGS,
  require: listOf(phraseOrGroup, 0, MOST.required, "phrases"),
  forbid: listOf(phrase, 0, MOST.forbidden, "phrases"),
  glossary: z.custom(isPlainObject, "an object from terms to their targets"),
  extract: z.custom(isExtractor, "an extractor from loadExtractor(), or a function"),
  phrasesFrom: text,
  chatVariables: CHAT_VARIABLES,
  prefix: z.string(`a text of at most ${MOST.prefix} characters`).max(MOST.prefix),
  stop: listOf(
    z.string(`a list of texts, each of 1 to ${MOST.phraseLength} characters`).min(1).max(MOST.phraseLength),
    0,
    MOST.stops,
    "texts",
  ),
  to: language,
  from: language,
  protect: z.union([flag, listOf(z.custom(isPattern), 0, 100, "patterns")], {
    error: "true, false or a list of valid regular expressions",
  }),
  copy: copyGateSchema,
  structure,
  checker: z.custom(isChecker, "a checker from loadChecker(), a checkpoint's name, overlap or none"),
  scorers: listOf(z.custom(isScorer, SCORERS), 0, 100, "scorers"),
  rules: listOf(callback(), 0, 100, "functions"),
  explain: flag,
  signal: abortSignal,
}).partial();

export const DEFAULT_KEEP = 4;

/** The labels to follow, and the most sentences that they may take. */
export function outlineOf({ plan, unit, maxSentences }: StructureOptions) {
  if (unit !== "segment") return { plan, maxSentences: plan.length };
  const segments = segmentsOf(plan);
  return { plan: segments, maxSentences: maxSentences ?? 2 * segments.length + 2 };
}

function checkStructure(structure: StructureOptions, options: GenerateOptions): void {
  const { guide, unit, openers, keep = DEFAULT_KEEP } = structure;
  const { plan, maxSentences } = outlineOf(structure);
  checkPlan([...plan, ...Object.keys(openers ?? {})], guide);
  if (openers === true && (typeof guide === "function" || !guide.openers)) {
    refuseClash(
      "This guide has no openers of its own. Use one from `steerbeam train guide`, or list the openers yourself.",
    );
  }
  if (unit !== "segment" && structure.maxSentences !== undefined) {
    refuseClash("`structure.maxSentences` acts only on segments. Set `structure.unit` to segment, or remove it.");
  }
  if (maxSentences < plan.length) {
    refuseClash(`\`structure.maxSentences\` is ${maxSentences}, but the plan has ${plan.length} segments. Raise it.`);
  }
  if (options.sample) refuseClash("A plan mixes beam search and sampling by itself. Remove `sample`.");
  const bound = (["sentences", "maxChars"] as const).find((name) => options[name]);
  if (bound) refuseClash(`A plan ends with its last sentence. Remove \`${bound}\`, or change the plan.`);
  if (options.stop?.length) refuseClash("A plan ends with its last sentence. Remove `stop`.");
  if (options.minNewTokens) refuseClash("A plan ends with its last sentence. Remove `minNewTokens`, or add labels.");
  if ((options.best ?? 1) > keep) {
    refuseClash(`\`best\` is ${options.best}, but only ${keep} drafts are kept. Raise \`structure.keep\`.`);
  }
}

/** Whether the source is taken apart, and its output put together again. */
export const isInPieces = ({ to, by, protect }: GenerateOptions): boolean =>
  to !== undefined || by === "sentence" || Boolean(protect);

/** These speak of one search, or of a text that the model writes whole. */
const OF_ONE_SEARCH = ["structure", "prefix", "maxChars", "sentences", "explain", "scorers"] as const;

function checkPieces(options: GenerateOptions): void {
  const cause = options.to !== undefined ? "to" : options.by === "sentence" ? "by" : "protect";
  if (options.grounded) {
    const why = cause === "to" ? "compares words of one language" : "judges an output against the whole source";
    refuseClash(`\`grounded\` ${why}, so it cannot go with \`${cause}\`. Remove one of them.`);
  }
  const ofTokens = options.stop?.length ? "stop" : options.tokenLogProbs !== undefined && "tokenLogProbs";
  const whole = (options.best ?? 1) > 1 ? "best" : (OF_ONE_SEARCH.find((name) => options[name]) ?? ofTokens);
  if (whole && (options.to === undefined || options.by !== "text" || options.protect !== false)) {
    const fix = cause === "to" ? "Set `by` to text and turn off `protect`, or remove it." : "Remove one of them.";
    refuseClash(`\`${whole}\` acts on a text that is written whole, and \`${cause}\` takes it apart. ${fix}`);
  }
}

export function checkOptions(given: GenerateOptions = {}): GenerateOptions {
  const options = validate(schema, given) as GenerateOptions;
  const { minNewTokens = 0, maxNewTokens = Infinity } = options;
  if (minNewTokens > maxNewTokens) {
    refuseClash(`\`minNewTokens\` is ${minNewTokens}, above \`maxNewTokens\`, ${maxNewTokens}. Change one of them.`);
  }
  if (options.system !== undefined && options.chat === false) refuseClash("`system` needs `chat`. Remove one of them.");
  const ofFilter = (["filterRank", "filterProbability"] as const).find((name) => options[name] !== undefined);
  if (ofFilter && options.enforce !== "filter") {
    refuseClash(`\`${ofFilter}\` acts only on the filter. Set \`enforce\` to filter, or remove it.`);
  }
  if (options.glossary) indexGlossary(options.glossary);
  if (options.from !== undefined && options.to === undefined)
    refuseClash("`from` needs `to`. Add it, or remove `from`.");
  checkShape(options);
  if (isInPieces(options)) checkPieces(options);
  const { glossary, extract, grounded, scorers } = options;
  const readsSource = glossary || extract || grounded || scorers || options.schema !== undefined || isInPieces(options);
  if (options.phrasesFrom !== undefined && !readsSource) {
    refuseClash(
      "`phrasesFrom` is read only by `glossary`, `extract`, `grounded`, `schema`, `scorers` and translating. Add one, or remove it.",
    );
  }
  if (options.checker !== undefined && !options.grounded)
    refuseClash("`checker` needs `grounded`. Add it, or remove the checker.");
  if (options.structure) checkStructure(options.structure, options);
  return options;
}
