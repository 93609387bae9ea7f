// A text that is translated, or rewritten, piece by piece.
import { randomInt } from "node:crypto";
import { findPhrases, type Phrase } from "@steerbeam/metrics/text";
import pMap from "p-map";
import type { LanguagePair } from "../../checkpoint/language-tokens.js";
import type { Tokenizer } from "../../checkpoint/types.js";
import { constraintsIn } from "../../constraints/phrases/compile.js";
import type { StandIn } from "../../constraints/stand-ins.js";
import { quote, refuseClash } from "../../validate.js";
import { type GenerateOptions, globalPattern } from "../options.js";
import { phrasesFor } from "../phrases.js";
import type { ModelFacts } from "../request.js";
import type { GenerateResult } from "../result.js";
import type { Progress } from "../stream.js";
import type { GenerateWarning } from "../warning.js";
import { type Done, joined } from "./joining.js";
import { type MaskedPiece, mask } from "./masking.js";
import { piecesOf } from "./pieces.js";
import { protectedSpans, refuseBranches } from "./spans.js";

/** Generates for one source. A piece of a text has a list of the stand-ins that its output must hold. */
export type Write = (
  source: string,
  options: GenerateOptions,
  standIns?: readonly StandIn[],
  model?: ModelFacts,
) => Promise<GenerateResult>;

/** Enough pieces at once to fill a batch. */
const UNDER_WAY = 64;

/** The characters that the model cannot read. Printable ASCII is among them for T5, which has no `<`. */
async function lackingIn(text: string, tokenizer: Tokenizer): Promise<Set<string>> {
  const lacks = async (character: string) =>
    (await tokenizer.encode(character, { specialTokens: false })).ids.some((id) => id === tokenizer.unknownId);
  const characters = [...new Set(text.match(/[^\sA-Za-z\d.,]/gu))];
  const verdicts = await Promise.all(characters.map(lacks));
  return new Set(characters.filter((_, at) => verdicts[at]));
}

function keptWarnings(lacking: ReadonlySet<string>): GenerateWarning[] {
  const letters = [...lacking].filter((character) => /\p{L}/u.test(character));
  if (letters.length === 0) return [];
  const message = `This model's vocabulary lacks ${quote(letters.join(""))}, so the words that have them were kept untranslated.`;
  return [{ code: "SOURCE_UNREADABLE", message }];
}

/** The text to work on, and what makes the model's source of a piece of it. */
async function framed(source: string, options: GenerateOptions, { translator }: ModelFacts) {
  const { phrasesFrom = source, to, from } = options;
  const at = source.lastIndexOf(phrasesFrom);
  const text = at < 0 ? source : phrasesFrom;
  const [before, after] = at < 0 ? ["", ""] : [source.slice(0, at), source.slice(at + text.length)];
  const hasPrompt = /\S/.test(before + after);
  const {
    marker = "",
    prompt = before,
    ...settings
  } = to === undefined ? {} : await translator({ to, from }, hasPrompt);
  return { text, settings, frame: (piece: string) => marker + prompt + piece + after };
}

/** The model as it would be had it been saved for this pair of languages, which is all that a request need know. */
function setTo({ source, target }: LanguagePair, model: ModelFacts): ModelFacts {
  const { tokenizer, defaults } = model;
  const setting = tokenizer.languages!.startsDecoder ? "decoder_start_token_id" : "forced_bos_token_id";
  return {
    ...model,
    defaults: { ...defaults, [setting]: target },
    tokenizer: { ...tokenizer, encode: (text, options) => tokenizer.encode(text, { ...options, language: source }) },
  };
}

class Pieces {
  constructor(
    private readonly options: GenerateOptions,
    private readonly write: (masked: MaskedPiece, options: GenerateOptions) => Promise<GenerateResult>,
    private readonly signal: AbortSignal,
  ) {}

  /** A text that already holds its phrases is left as the model wrote it. */
  async generate(masked: MaskedPiece, require: readonly Phrase[]): Promise<GenerateResult> {
    const options = { ...this.options, require, phrasesFrom: masked.text };
    const { phrases } = await phrasesFor(masked.text, options, this.signal);
    const plain = await this.write(masked, { ...options, require: [], glossary: undefined, extract: undefined });
    const constraints = constraintsIn(plain.text, phrases).map((each) => ({ ...each, cost: 0 }));
    return constraints.every(({ met }) => met) ? { ...plain, constraints } : this.write(masked, options);
  }

  /** Each phrase that the whole text lacks goes into the piece whose log-probability it lowers least. */
  async placeAll(all: Done[], require: readonly Phrase[]): Promise<void> {
    const { ignoreCase, match } = this.options;
    const held = all.map((): Phrase[] => []);
    const tried = new Set<number>();
    for (const _ of require) {
      const texts = all.map(({ result }) => result.text);
      const matches = findPhrases(texts.join("\0"), require, { ignoreCase, inflected: match === "inflected" });
      const place = matches.findIndex(({ met }, at) => !met && !tried.has(at));
      const missing = matches[place];
      if (!missing) return;
      tried.add(place);
      // A piece that is written again must keep the phrases that it has.
      let offset = 0;
      for (const [at, { length }] of texts.entries()) {
        held[at] = matches
          .filter(({ start }) => start !== null && start >= offset && start < offset + length)
          .map(({ phrase }) => phrase);
        offset += length + 1;
      }
      const attempt = ({ masked }: Done, at: number) =>
        this.write(masked, { ...this.options, require: [...held[at]!, missing.phrase], phrasesFrom: masked.text });
      const results = await pMap(all, attempt, { concurrency: UNDER_WAY });
      const loss = (at: number) => all[at]!.result.logProb - results[at]!.logProb;
      const placed = [...all.keys()].filter((at) => results[at]!.constraints.every(({ met, from }) => met || from));
      const [best] = placed.sort((a, b) => loss(a) - loss(b));
      if (best !== undefined) all[best] = { ...all[best]!, result: results[best]! };
    }
  }
}

export async function inPieces(
  source: string,
  given: GenerateOptions,
  model: ModelFacts,
  write: Write,
  signal: AbortSignal,
  progress?: Progress,
): Promise<GenerateResult> {
  const translates = given.to !== undefined;
  const { by = translates ? "sentence" : "text", protect = translates, require = [], ordered, ignoreCase } = given;
  const { match = translates ? "inflected" : "words" } = given;
  const { text, settings, frame } = await framed(source, given, model);
  const directed = settings.languages ? setTo(settings.languages, model) : model;
  const options: GenerateOptions = {
    ...given,
    by,
    match,
    chat: given.chat ?? settings.chat,
    sample: given.sample ?? (translates ? false : undefined),
    seed: given.seed ?? randomInt(2 ** 32),
  };
  const writePiece = (masked: MaskedPiece, each: GenerateOptions, isWhole = false) => {
    // Phrases set their own width.
    const isFree = masked.standIns.length === 0 && !each.require?.length && !each.glossary && !each.extract;
    const usual = isFree && !each.sample && settings.beams ? Math.max(settings.beams, each.best ?? 1) : undefined;
    const standIns = isWhole ? undefined : masked.standIns;
    return write(frame(masked.text), { ...each, beams: each.beams ?? usual }, standIns, directed);
  };
  const writer = new Pieces(options, writePiece, signal);
  if (by === "text" && !protect) return writePiece({ text, standIns: [] }, { ...options, phrasesFrom: text }, true);

  if (protect) refuseBranches(text);
  const lacking = protect ? await lackingIn(text, model.tokenizer) : new Set<string>();
  const own = typeof protect === "boolean" ? [] : protect.map(globalPattern);
  const pieces = piecesOf(text, protect ? protectedSpans(text, own, lacking) : [], by);
  if (ordered && require.length > 1 && pieces.length > 1) {
    refuseClash("`ordered` cannot span sentences that are written apart. Remove it, or set `by` to text.");
  }

  const matching = { ordered, ignoreCase, inflected: match === "inflected" };
  const all: Done[] = [];
  const textSoFar = () => {
    const missing = pieces.findIndex((_, at) => !all[at]);
    const first = all.slice(0, missing < 0 ? undefined : missing);
    return joined(text.slice(0, first.at(-1)?.piece.end ?? 0), first, { ...matching, translates }, []).text;
  };
  await pMap(
    pieces,
    async (piece, at) => {
      const masked = mask(text, piece);
      all[at] = { piece, masked, result: await writer.generate(masked, pieces.length === 1 ? require : []) };
      // Any piece may be written again to hold a phrase.
      if (require.length === 0) progress?.settled(textSoFar);
    },
    { concurrency: UNDER_WAY },
  );
  if (all.length > 1) await writer.placeAll(all, require);

  const result = joined(text, all, { ...matching, require, translates }, keptWarnings(lacking));
  if (all.length === 1 || given.enforce === "filter") return result;
  const unmet = result.constraints
    .filter(({ met, from }) => !met && !from)
    .map(({ phrase }): GenerateWarning => {
      return { code: "PHRASE_NOT_MET", message: `${quote(phrase)} is missing: no sentence could be written with it.` };
    });
  return { ...result, warnings: [...result.warnings, ...unmet] };
}
