// The phrase matcher, by searching the whole text again with string comparisons.
import { isWordCharacter, wordBoundaries } from "@steerbeam/core-native";

const straight = (character) => character.replace(/[‘’‚‛]/, "'").replace(/[“”„‟]/, '"');

/**
 * The start of a pattern that `piece` matches, if any. Any run of spaces stands for any
 * other. One that ends the piece covers a space of the pattern for each of its own.
 */
function covered(pattern, piece) {
  const [wanted, written] = [pattern, piece].map((text) => text.match(/\s+|\S/gu));
  const alike = (part, at) =>
    /\s/.test(part) ? /\s/.test(wanted[at] ?? "") : straight(part) === straight(wanted[at] ?? "");
  if (!written.every(alike)) return undefined;
  const parts = wanted.slice(0, written.length);
  if (/\s$/.test(piece)) parts.push(parts.pop().slice(0, written.at(-1).length));
  return parts.join("");
}

/** What `describe` gives after `text`, a string of whole characters. */
export function describeTwin(groups, text) {
  const characters = [...text];
  /** The starts of `pattern` that lie just before character `end`, and begin at or after `from`. */
  const startsAt = (pattern, end, from) => {
    const found = [];
    for (let start = end - 1, nonSpaces = 0; start >= from && nonSpaces < pattern.length; start--) {
      if (/\s/.test(characters[start])) continue;
      nonSpaces++;
      if (wordBoundaries(pattern).start && isWordCharacter(characters[start - 1])) continue;
      found.push(covered(pattern, characters.slice(start, end).join("")));
    }
    return found.filter((start) => start !== undefined);
  };

  return groups.map(({ patterns, need }) => {
    let confirmed = 0;
    let provisional = false;
    let from = 0;
    for (let end = 1; end <= characters.length && confirmed < need; end++) {
      const here = patterns.filter((pattern) => startsAt(pattern, end, from).includes(pattern));
      const boundary = end < characters.length && !isWordCharacter(characters[end]);
      if (here.some((pattern) => boundary || !wordBoundaries(pattern).end)) {
        confirmed++;
        from = end;
      } else provisional = here.length > 0 && end === characters.length;
    }
    const matched = patterns.map((pattern) => {
      const unfinished = startsAt(pattern, characters.length, from).filter((start) => start !== pattern);
      return Math.max(0, ...unfinished.map((start) => Buffer.byteLength(start)));
    });
    return { confirmed, provisional, matched };
  });
}
