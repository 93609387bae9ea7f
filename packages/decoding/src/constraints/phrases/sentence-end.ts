import type { SentenceEnd } from "../../search/sentence-ending.js";

/** The same test, blind to what looks like the end of a sentence inside one of these phrases ("Oh! Calcutta"). */
export function outsidePhrases(sentenceEnd: SentenceEnd, phrases: readonly string[]): SentenceEnd {
  const awkward = phrases.filter((phrase) => sentenceEnd(`${phrase} `) !== undefined);
  const mask = (text: string, phrase: string): string => {
    const plain = phrase.replace(/\p{P}(?=.*[\p{L}\p{N}])/gsu, (mark) => "-".repeat(mark.length));
    const masked = text.split(phrase).join(plain);
    // The text may stop partway through the phrase.
    let length = phrase.length - 1;
    while (!masked.endsWith(phrase.slice(0, length))) length--;
    return masked.slice(0, masked.length - length) + plain.slice(0, length);
  };
  return (text) => sentenceEnd(awkward.reduce(mask, text));
}
