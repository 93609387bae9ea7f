// What `prefix`, `stop`, `maxChars`, `sentences` and `wholeSentences` add to a request.
import { SteerbeamError } from "@steerbeam/core-native";
import { alternativesOf, findPhrases, type Phrase } from "@steerbeam/metrics/text";
import { endsSentence, within } from "../constraints/extent.js";
import { allOf, constraintsIn, forbiddenIn, type Phrases } from "../constraints/phrases/compile.js";
import { cutAtStop, untilAny } from "../constraints/stop.js";
import { type ConstraintState, FREE } from "../search/constraint.js";
import type { SentenceEnd } from "../search/sentence-ending.js";
import { quote, refuseClash } from "../validate.js";
import { dropsFirstSpace, encodeOpener, type ModelText } from "./openers.js";
import { type GenerateOptions, outlineOf } from "./options.js";
import type { GenerateWarning } from "./warning.js";

export const hasExtent = ({ maxChars, sentences, wholeSentences }: GenerateOptions): boolean =>
  maxChars !== undefined || sentences !== undefined || wholeSentences === true;

const mustBeWhole = ({ sentences, wholeSentences }: GenerateOptions): boolean =>
  wholeSentences ?? sentences !== undefined;

/** `before` is the text that the output continues: a prompt, or nothing. */
export async function encodePrefix(
  options: GenerateOptions,
  phrases: Phrases,
  model: ModelText,
  before: string,
): Promise<number[]> {
  const { prefix = "" } = options;
  if (prefix.trim() === "") return [];
  const [clash] = forbiddenIn(prefix, phrases);
  if (clash) refuseClash(`\`prefix\` holds ${quote(clash)}, which is forbidden. Change one of them.`);
  const opener = await encodeOpener(prefix.trim(), model, before);
  if (opener) return [...opener.first];
  throw new SteerbeamError(
    "UNSPELLABLE_PHRASE",
    `This model's vocabulary cannot write the prefix ${quote(prefix)}. Reword it, or use a model that has its characters.`,
  );
}

const shortest = (phrase: Phrase): string =>
  alternativesOf(phrase)
    .map((each) => each.trim())
    .reduce((a, b) => (b.length < a.length ? b : a));

/** The prefix and the phrases side by side, less any phrase that another of them holds. */
function fewestChars(options: GenerateOptions, phrases: Phrases, before: string): number {
  const added = phrases.added.filter(({ from }) => from !== "extract");
  const compulsory = options.enforce === "filter" ? [] : allOf({ ...phrases, added }).map(shortest);
  let text = options.prefix?.trim() ?? "";
  for (const phrase of compulsory.sort((a, b) => b.length - a.length)) {
    if (!findPhrases(text, [phrase], phrases)[0]!.met) text = `${text} ${phrase}`.trim();
  }
  const space = Number(text !== "" && /\S$/.test(before));
  return space + text.length + Number(mustBeWhole(options) && !/[.!?]$/.test(text));
}

export async function extentFor(
  options: GenerateOptions,
  phrases: Phrases,
  model: ModelText & { readonly defaults: { readonly eos_token_id: readonly number[] } },
  before: string,
  sentenceEnd: SentenceEnd,
): Promise<ConstraintState> {
  const { maxChars = Infinity, sentences, prefix = "", structure } = options;
  const most = structure ? outlineOf(structure).maxSentences : (sentences ?? Infinity);
  if (sentencesOf(prefix, sentenceEnd).length > most) {
    refuseClash(`\`prefix\` has more than the ${most} sentences that are asked for. Shorten it, or ask for more.`);
  }
  if (!hasExtent(options)) return FREE;
  const needed = fewestChars(options, phrases, before);
  if (needed > maxChars) {
    throw new SteerbeamError(
      "CANNOT_FIT",
      `The output is limited to ${maxChars} characters, but what it must hold takes ${needed}. Raise \`maxChars\`, or ask for less.`,
    );
  }
  const extent = { eos: model.defaults.eos_token_id, maxChars, sentences, wholeSentences: mustBeWhole(options) };
  return within({ ...extent, dropsSpace: await dropsFirstSpace(model) }, model.vocabulary, sentenceEnd);
}

export async function stopsFor(
  { stop = [], enforce }: GenerateOptions,
  phrases: Phrases,
  model: ModelText,
): Promise<ConstraintState> {
  if (stop.length === 0) return FREE;
  const clash = allOf(phrases).find((phrase) => alternativesOf(phrase).every((each) => cutAtStop(each, stop) !== each));
  if (clash) refuseClash(`${quote(clash)} is required, but holds a text of \`stop\`. Change one of them.`);
  const mayEnd = (text: string) =>
    forbiddenIn(text, phrases).length === 0 &&
    (enforce === "filter" || constraintsIn(text, phrases).every(({ met }) => met));
  const hasPhrases = allOf(phrases).length + phrases.forbid.length > 0;
  return untilAny(stop, model.vocabulary, await dropsFirstSpace(model), hasPhrases ? mayEnd : undefined);
}

function sentencesOf(text: string, sentenceEnd: SentenceEnd): string[] {
  const sentences: string[] = [];
  for (let rest = text; /\S/.test(rest); rest = rest.slice(sentences.at(-1)!.length)) {
    sentences.push(rest.slice(0, sentenceEnd(`${rest} `) || rest.length));
  }
  return sentences;
}

/** From the finished text itself, not from the search's account of it. */
export function* aboutExtent(
  text: string,
  brokenOff: boolean,
  options: GenerateOptions,
  sentenceEnd: SentenceEnd,
): Generator<GenerateWarning> {
  if (!hasExtent(options)) return;
  const sentences = sentencesOf(text, sentenceEnd);
  const fix = "Raise `maxChars` or `maxNewTokens`, or widen `beams`.";
  if (brokenOff || (mustBeWhole(options) && !endsSentence(sentences.at(-1) ?? "", " The", sentenceEnd))) {
    yield { code: "LENGTH_NOT_MET", message: `No whole sentence fitted, so the output ends within one. ${fix}` };
  } else if (sentences.length < (options.sentences ?? 0)) {
    const message = `Only ${sentences.length} of the ${options.sentences} sentences fitted. ${fix}`;
    yield { code: "LENGTH_NOT_MET", message };
  }
}
