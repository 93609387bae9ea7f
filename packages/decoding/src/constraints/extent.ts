// Length as people state it: in characters and in sentences.
import { BROKEN, type ConstraintState, FREE, OVERRUN } from "../search/constraint.js";
import type { SentenceEnd } from "../search/sentence-ending.js";
import { fromByteString, type Vocabulary } from "./vocabulary.js";

export interface Extent {
  /** In UTF-16 units. */
  readonly maxChars: number;
  /** Exactly this many. */
  readonly sentences: number | undefined;
  readonly wholeSentences: boolean;
  /** Whether decoding drops a space that begins the text. */
  readonly dropsSpace: boolean;
  readonly eos: readonly number[];
}

/** The text so far: the sentences that are known to be over, and the bytes after them. */
interface Written {
  readonly chars: number;
  readonly sentences: number;
  readonly tail: string;
}

/** A model that is kept from ending may begin again with no space, which would hide the sentence from the count. */
const RUN_ON = /\p{Ll}{2}[.!?]\p{Lu}/u;

export function endsSentence(text: string, next: string, sentenceEnd: SentenceEnd): boolean {
  return sentenceEnd(`${text}${next} `) === text.trimEnd().length;
}

/** The state before any token. */
export function within(extent: Extent, vocabulary: Vocabulary, sentenceEnd: SentenceEnd): ConstraintState {
  const at = ({ chars, sentences, tail }: Written): ConstraintState => {
    const text = fromByteString(tail);
    const dropped = extent.dropsSpace && sentences === 0 && text[0] === " " ? 1 : 0;
    if (chars + text.length - dropped > extent.maxChars || sentences === extent.sentences) return OVERRUN;
    const end = sentenceEnd(text);
    if (end) {
      // A byte that is no part of a character reads as one that would take three.
      let bytes = end;
      while (!fromByteString(tail.slice(0, bytes)).startsWith(text.slice(0, end))) bytes++;
      const rest = tail.slice(bytes);
      return at({ chars: chars + end - dropped, sentences: sentences + 1, tail: rest });
    }
    if (extent.sentences !== undefined && RUN_ON.test(text)) return BROKEN;
    const endsBefore = (next: string) => endsSentence(text, next, sentenceEnd);
    const isLast = sentences + 1 === (extent.sentences ?? sentences + 1);
    const mayEnd = isLast && (!extent.wholeSentences || endsBefore(" The"));
    return {
      ...FREE,
      status: mayEnd ? "met" : "open",
      refuses: extent.sentences !== undefined || extent.wholeSentences,
      endsBefore,
      // A search that may leave goals unmet must still not end here.
      after: (token) =>
        !mayEnd && extent.eos.includes(token)
          ? BROKEN
          : at({ chars, sentences, tail: tail + vocabulary.byteString(token) }),
    };
  };
  return at({ chars: 0, sentences: 0, tail: "" });
}
