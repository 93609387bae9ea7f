// Names from a token-classification checkpoint, with dates and numbers, ranked by how often they are mentioned.
import { SteerbeamError } from "@steerbeam/core-native";
import { type Encoder, labelsOf } from "../../runtime/encoder.js";
import { argmax } from "../math.js";
import { type ExtractedPhrase, extractorOf } from "./extractor.js";
import { findQuantities } from "./quantities.js";
import { wordEncoder } from "./word-encoder.js";
import { breaksLine, isPunctuation, keyOf, locate, splitWords, type Word } from "./words.js";

export const DEFAULT_NAME_TAGGER = "dslim/bert-base-NER";

type Mention = Word & { readonly kind: string };

/** Reads one label a word in any of the usual schemes: `B-PER I-PER`, with `S`, `E`, `U` and `L` or not, or plain `PER`. */
export function namesOf(text: string, words: readonly Word[], labels: readonly string[]): Mention[] {
  const runs: { first: number; last: number; kind: string }[] = [];
  let open = false;
  for (const [at, label] of labels.entries()) {
    const [, place = "I", kind = ""] = /^(?:([BIESUL])-)?(.*)$/s.exec(label)!;
    const run = runs.at(-1);
    const inside: boolean =
      open && run?.kind === kind && "IEL".includes(place) && !breaksLine(text, words[at - 1]!, words[at]!);
    // Punctuation may lie within a name, but neither begins nor ends one.
    if (isPunctuation(words[at]!)) open = inside;
    else {
      if (inside) run!.last = at;
      else if (label !== "O") runs.push({ first: at, last: at, kind });
      open = label !== "O" && "BI".includes(place);
    }
  }
  return runs.map((run) => ({ ...locate(text, words, run), kind: run.kind }));
}

/** Most mentions first; then names before quantities, and earlier before later. */
export function rankEntities(text: string, names: readonly Mention[]): ExtractedPhrase[] {
  const named = new Uint8Array(text.length);
  for (const { start, end } of names) named.fill(1, start, end);
  const quantities = findQuantities(text).filter(({ start, end }) => !named.subarray(start, end).includes(1));
  const entities = new Map<string, ExtractedPhrase>();
  for (const mention of [...names, ...quantities]) {
    const key = keyOf(mention.text);
    const first = entities.get(key) ?? { ...mention, score: 0 };
    entities.set(key, { ...first, score: first.score + 1 });
  }
  return [...entities.values()].sort((a, b) => b.score - a.score);
}

export async function entityExtractor(encoder: Encoder) {
  const encode = await wordEncoder(encoder);
  const labels = labelsOf(encoder);
  if (!labels.includes("O")) {
    throw new SteerbeamError(
      "UNSUPPORTED_CONFIG",
      `${encoder.checkpoint.name} has no label "O" for the words outside names. Use a named-entity checkpoint, such as ${DEFAULT_NAME_TAGGER}.`,
    );
  }
  return extractorOf({ cutOff: { maxPhrases: 3 } }, async (source, { signal }) => {
    const words = splitWords(source);
    const logits = await encode(words, signal);
    const tags = words.map((_, at) => labels[argmax(logits.subarray(at * labels.length, (at + 1) * labels.length))]!);
    return rankEntities(source, namesOf(source, words, tags));
  });
}
