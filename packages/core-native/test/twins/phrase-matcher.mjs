// The phrase matcher, by searching the whole text again with string comparisons.
import { isWordCharacter, wordBoundaries } from "@steerbeam/core-native";

/** What `describe` gives after `text`, a string of whole characters. */
export function describeTwin(groups, text) {
  const characters = [...text];
  /** Whether `piece`, a start of `pattern`, lies just before character `end`, and begins at or after `from`. */
  const standsAt = (pattern, piece, end, from) => {
    const start = end - piece.length;
    if (start < from || characters.slice(start, end).join("") !== piece.join("")) return false;
    return !(wordBoundaries(pattern).start && isWordCharacter(characters[start - 1]));
  };

  return groups.map(({ patterns, need }) => {
    let confirmed = 0;
    let provisional = false;
    let from = 0;
    for (let end = 1; end <= characters.length && confirmed < need; end++) {
      const here = patterns.filter((pattern) => standsAt(pattern, [...pattern], end, from));
      const boundary = end < characters.length && !isWordCharacter(characters[end]);
      if (here.some((pattern) => boundary || !wordBoundaries(pattern).end)) {
        confirmed++;
        from = end;
      } else provisional = here.length > 0 && end === characters.length;
    }
    const matched = patterns.map((pattern) => {
      const starts = [...pattern].map((_, length) => [...pattern].slice(0, length));
      return Buffer.byteLength(
        starts.findLast((start) => standsAt(pattern, start, characters.length, from))?.join("") ?? "",
      );
    });
    return { confirmed, provisional, matched };
  });
}
