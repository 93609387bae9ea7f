// Length as people state it: in characters and in sentences.
import { type ConstraintState, FREE, OVERRUN } from "../search/constraint.js";
import type { SentenceEnd } from "../search/sentence-ending.js";
import { fromByteString, toByteString, type Vocabulary } from "./vocabulary.js";

export interface Extent {
  /** In UTF-16 units. */
  readonly maxChars: number;
  /** Exactly this many. */
  readonly sentences: number | undefined;
  readonly wholeSentences: boolean;
  /** Whether decoding drops a space that begins the text. */
  readonly dropsSpace: boolean;
}

/** The text so far: the sentences that are known to be over, and the bytes after them. */
interface Written {
  readonly chars: number;
  readonly sentences: number;
  readonly tail: string;
}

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
      const rest = tail.slice(toByteString(text.slice(0, end)).length);
      return at({ chars: chars + end - dropped, sentences: sentences + 1, tail: rest });
    }
    const endsBefore = (next: string) => endsSentence(text, next, sentenceEnd);
    const isLast = sentences + 1 === (extent.sentences ?? sentences + 1);
    return {
      ...FREE,
      status: isLast && (!extent.wholeSentences || endsBefore(" The")) ? "met" : "open",
      endsBefore,
      after: (token) => at({ chars, sentences, tail: tail + vocabulary.byteString(token) }),
    };
  };
  return at({ chars: 0, sentences: 0, tail: "" });
}
