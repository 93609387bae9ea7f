// The words with which each label's sentences typically start.
import type { Example } from "../labels/examples.js";

const MOST_WORDS = 4;
const OPENERS_PER_LABEL = 8;
/** No number, bracket or stop: an opener states no fact, and leaves its sentence open. */
const PLAIN_WORD = /^\p{L}[\p{L}\p{M}'’-]*,?$/u;

function openingsOf(sentence: string): string[] {
  const words = sentence.trim().split(/\s+/, MOST_WORDS + 1);
  if (/^\p{Ll}/u.test(words[0]!)) words[0] = words[0]!.replace(/^./u, (letter) => letter.toUpperCase());
  const openings: string[] = [];
  for (let count = 1; count < words.length && PLAIN_WORD.test(words[count - 1]!); count++) {
    openings.push(words.slice(0, count).join(" "));
  }
  return openings;
}

const leadsInto = (short: string, long: string) => `${long} `.startsWith(`${short} `);

/**
 * Best first. An opening is worth more the more sentences of its label have it, the longer it is, and above all the
 * more surely it marks that label. One that was seen only once is its sentence's topic, and would put that into others.
 */
export function learnOpeners(examples: readonly Example[], labels: readonly string[]): string[][] {
  const counts = new Map<string, Map<string, number>>();
  for (const { sentence, label } of examples) {
    for (const opening of openingsOf(sentence)) {
      const byLabel = counts.get(opening) ?? counts.set(opening, new Map()).get(opening)!;
      byLabel.set(label, (byLabel.get(label) ?? 0) + 1);
    }
  }
  return labels.map((label) => {
    const ranked = [...counts]
      .flatMap(([opening, byLabel]) => {
        const count = byLabel.get(label) ?? 0;
        const total = [...byLabel.values()].reduce((sum, each) => sum + each);
        const words = opening.split(" ").length;
        if (2 * count <= total || count < 2) return [];
        return [{ opening, worth: count * words * (count / (total + 1)) ** 4 }];
      })
      .sort((a, b) => b.worth - a.worth);
    const chosen: string[] = [];
    for (const { opening } of ranked) {
      if (chosen.length === OPENERS_PER_LABEL) break;
      if (!chosen.some((other) => leadsInto(other, opening) || leadsInto(opening, other))) chosen.push(opening);
    }
    return chosen;
  });
}
