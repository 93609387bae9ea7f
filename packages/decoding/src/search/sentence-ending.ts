import type { Ending, Hypothesis } from "./hypothesis.js";
import type { Task } from "./task.js";

/** Where the first sentence of `text` ends, once the text goes on far enough to show it; until then, `undefined`. */
export type SentenceEnd = (text: string) => number | undefined;

/** Options are given up at this length, unless none ends sooner: all wait for the longest. */
export const LONG_SENTENCE = 96;

/** White space, or the first bytes of a character. */
const NOTHING_YET = /^[\s\uFFFD]*$/;

export interface SentenceContext {
  readonly sentenceEnd: SentenceEnd;
  readonly start: Hypothesis;
  /** The sentence before, which the first word of this one must not run on from. */
  readonly previous: string | undefined;
  readonly last: boolean;
}

/** Ends a search with one sentence. It looks a token past a full stop, so "3.5" and "et al. show" do not end one. */
export class SentenceEnding implements Ending {
  readonly #spell: Task["spell"];
  readonly #context: SentenceContext;

  constructor({ spell }: Task, context: SentenceContext) {
    this.#spell = spell;
    this.#context = context;
  }

  textOf({ node }: Hypothesis): string {
    return this.#spell(node.tokens(this.#context.start.node.depth));
  }

  allowsEos(hypothesis: Hypothesis): boolean {
    const { sentenceEnd, last } = this.#context;
    const text = this.textOf(hypothesis);
    // Only the last sentence may go without a full stop: any other would run into the next.
    return last ? /[\p{L}\p{N}]/u.test(text) : sentenceEnd(`${text} The `) !== undefined;
  }

  seemsOver(hypothesis: Hypothesis): boolean {
    const text = this.textOf(hypothesis);
    // After an abbreviation a name may follow, and after a digit, decimals.
    return !/\d\.$/.test(text) && this.#context.sentenceEnd(`${text} Name `) !== undefined;
  }

  judge(hypothesis: Hypothesis): "open" | "refused" | Hypothesis {
    const { sentenceEnd, start } = this.#context;
    const text = this.textOf(hypothesis);
    if (this.#runsOn(text)) return "refused";
    const end = sentenceEnd(text);
    if (end === undefined) return "open";

    const sentence = text.slice(0, end);
    let last = hypothesis;
    while (last.parent && last.parent !== start && this.textOf(last.parent).startsWith(sentence)) last = last.parent;
    // A token that holds both the end of this sentence and the start of the next cannot be cut.
    return this.textOf(last).slice(end).trim() === "" ? last : "refused";
  }

  #runsOn(text: string): boolean {
    const { sentenceEnd, previous } = this.#context;
    if (previous === undefined || NOTHING_YET.test(text)) return false;
    return (sentenceEnd(`${previous}${text} `) ?? Infinity) > previous.length;
  }
}
