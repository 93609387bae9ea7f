// Support by the source, as a sentence scorer. It is for one request, and remembers its verdicts.
import {
  type Entailment,
  factsIn,
  findPhrases,
  foldTypography,
  gramsOf,
  KnownFacts,
  type Phrase,
  SourceIndex,
  SUPPORTED,
  sentencesIn,
  stemOf,
  type TextSpan,
  type Verdict,
  verdictsOn,
  WORD,
  wordsOf,
} from "@steerbeam/metrics/text";
import type { Opener, Remedies, Score, ScoredText, Scorer } from "../../search/scorer.js";
import { isWhole, standsAlone } from "./standalone.js";

/** One sentence of an output, with its place in the text. */
export interface SupportedSentence extends TextSpan, Verdict {
  readonly text: string;
}

/** From text to a model's tokens. */
export interface Writing {
  /** `undefined` if the vocabulary cannot write it. */
  opener(text: string): Promise<Opener | undefined>;
  tokens(text: string): Promise<Iterable<number>>;
  readonly stop: number | undefined;
  readonly eos: readonly number[];
}

/** The nearest sentences of the source, whose tokens a rewriting favours. */
const FAVOURED = 12;
const ANCHORS = 2;
const ANCHOR_WORDS = 4;
const COPIES = 3;
/** A sentence of the source has been said once the output has this share of its pairs of words. */
const SAID = 0.5;
/** Two sentences say the same if one has more than this share of the other's words. A short one may be said within a longer. */
const REPEATED = 0.8;
const FEWEST_WORDS = 8;

/** A checkpoint's clean-up changes only spaces. */
const keyOf = (text: string): string => text.replace(/\s+/g, "");
const pairsOf = (text: string): string[] => gramsOf(wordsOf(text), 2);

export class SupportScorer implements Scorer {
  readonly at = "sentence";
  /** Of the sentences that pass, the likeliest is taken. */
  readonly weight = 0;
  readonly floor = SUPPORTED;
  readonly #source: SourceIndex;
  readonly #verdicts = new Map<string, Verdict & { readonly text: string }>();

  constructor(
    source: string,
    private readonly model: Entailment | undefined,
    private readonly phrases: readonly Phrase[],
    private readonly writing: Writing,
  ) {
    this.#source = new SourceIndex(source);
  }

  async score(items: readonly ScoredText[]): Promise<Score[]> {
    const verdicts = await this.#check(items.map(({ text }) => text));
    return Promise.all(
      verdicts.map(async ({ score, supported }, at) => {
        if (this.#repeats(items[at]!)) return 0;
        return supported ? score : { score, remedies: await this.#remedies(items[at]!) };
      }),
    );
  }

  /** From the finished text itself, not from the search's account of it. */
  async report(output: string): Promise<SupportedSentence[]> {
    const sentences = sentencesIn(output);
    const verdicts = await this.#check(sentences.map(({ text }) => text));
    return sentences.map((sentence, at) => ({ ...sentence, ...verdicts[at]!, text: sentence.text }));
  }

  /** The sentences that have failed, in the order in which they were written. */
  get refused(): { text: string; score: number }[] {
    return [...this.#verdicts.values()]
      .filter(({ supported }) => !supported)
      .map(({ text, score }) => ({ text, score }));
  }

  /** Saying a true thing again is the easiest way to pass a checker. Like words from another part of the source are news. */
  #repeats({ text, before }: ScoredText): boolean {
    const stemsOf = (sentence: string) => new Set(wordsOf(sentence).map(stemOf));
    const stems = stemsOf(text);
    return sentencesIn(before).some((earlier) => {
      const said = stemsOf(earlier.text);
      const shared = [...stems].filter((stem) => said.has(stem)).length;
      if (shared <= REPEATED * Math.min(stems.size, Math.max(said.size, FEWEST_WORDS))) return false;
      const known = new KnownFacts([earlier.text]);
      const originOf = (sentence: string) => this.#source.originalOf(sentence) ?? this.#source.nearest(sentence)[0];
      return factsIn(text).every((fact) => known.holds(fact)) && originOf(text) === originOf(earlier.text);
    });
  }

  async #check(texts: readonly string[]): Promise<Verdict[]> {
    const fresh = [...new Set(texts)].filter((text) => !this.#verdicts.has(keyOf(text)));
    for (const [at, verdict] of (await verdictsOn(this.#source, fresh, this.model)).entries()) {
      this.#verdicts.set(keyOf(fresh[at]!), { ...verdict, text: fresh[at]! });
    }
    return texts.map((text) => this.#verdicts.get(keyOf(text))!);
  }

  async #remedies({ text, before }: ScoredText): Promise<Remedies> {
    const { writing } = this;
    const near = this.#source.nearest(text).map((passage) => passage.text);
    const said = new Set(pairsOf(before));
    const isUsable = (sentence: string) => {
      const pairs = pairsOf(sentence);
      // A capital after a line break may follow a heading.
      return (
        this.#source.originalOf(sentence) &&
        !/\n\s*\p{Lu}/u.test(sentence) &&
        isWhole(sentence, pairs.length + 1) &&
        pairs.filter((pair) => said.has(pair)).length < SAID * pairs.length
      );
    };
    const usable = (near.length > 0 ? near : this.#source.passages.map((passage) => passage.text))
      .slice(0, 200)
      .filter(isUsable);
    const alone = usable.filter(standsAlone);
    // A required phrase needs a true sentence, even one that leans on another.
    const brings = (phrase: Phrase) => findPhrases(text, [phrase])[0]!.met && !findPhrases(before, [phrase])[0]!.met;
    const holding = this.phrases.filter(brings).flatMap((phrase) => {
      const holds = (sentence: string) => findPhrases(sentence, [phrase])[0]!.met;
      return alone.find(holds) ?? usable.find(holds) ?? [];
    });
    const write = async (texts: readonly string[]) =>
      (await Promise.all([...new Set(texts)].map((each) => writing.opener(foldTypography(each))))).filter(
        (each) => each !== undefined,
      );
    const openingOf = (sentence: string) => sentence.split(/\s+/, ANCHOR_WORDS).join(" ");
    return {
      doubts: [...text.matchAll(WORD)]
        .filter(([word]) => !this.#source.has(stemOf(wordsOf(word)[0]!)))
        .map(({ index }) => index),
      favoured: [...new Set([...writing.eos, ...(await writing.tokens(` ${near.slice(0, FAVOURED).join(" ")}.`))])],
      stop: writing.stop,
      openings: await write([...holding, ...alone].slice(0, ANCHORS).map(openingOf)),
      lastResort: await write([...holding, ...alone.slice(0, COPIES)]),
    };
  }
}
