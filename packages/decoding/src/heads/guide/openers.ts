// The words with which each label's sentences typically start.
import type { Example } from "../labels/examples.js";
import { countsOf } from "../math.js";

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
 * more surely it marks that label. One that occurs only once is left out, since it names that sentence's topic.
 */
export function learnOpeners(examples: readonly Example[], labels: readonly string[]): string[][] {
  const countIn = (some: readonly Example[]) => countsOf(some.flatMap(({ sentence }) => openingsOf(sentence)));
  const totals = countIn(examples);
  return labels.map((label) => {
    const counts = countIn(examples.filter((example) => example.label === label));
    const ranked = [...totals]
      .flatMap(([opening, total]) => {
        const count = counts.get(opening) ?? 0;
        if (2 * count <= total || count < 2) return [];
        return [{ opening, worth: count * opening.split(" ").length * (count / (total + 1)) ** 4 }];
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
