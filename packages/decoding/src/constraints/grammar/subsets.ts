// From a nondeterministic automaton, with skips and anchors, to a language.
import type { CharSet } from "refa";
import { ANY_CHARACTER, explore, type Language, type Move, NO_CHARACTER } from "./language.js";
import type { Meter } from "./limits.js";

/** A node reads a character, or skips: anywhere, or only at the text's start or end. */
export interface Node {
  readonly reads: CharSet | "nothing" | "start" | "end";
  readonly next: number[];
}

/** The first two nodes of every automaton: the text matches if it ends here, or whatever follows. */
export const [MATCHED, MATCHED_FOR_GOOD] = [0, 1];

interface Part {
  readonly set: CharSet;
  readonly within: ReadonlySet<CharSet>;
}

/** Splits characters by which of the sets have them. */
function partsOf(sets: readonly CharSet[], meter: Meter): Part[] {
  let parts: Part[] = [];
  let seen = NO_CHARACTER;
  for (const set of sets) {
    meter.spend(parts.length * (1 + set.ranges.length / 8));
    const split = set.isDisjointWith(seen)
      ? parts
      : parts.flatMap((part) => [
          { set: part.set.intersect(set), within: new Set([...part.within, set]) },
          { set: part.set.without(set), within: part.within },
        ]);
    const fresh = split === parts ? set : set.without(seen);
    parts = [...split, { set: fresh, within: new Set([set]) }].filter((part) => !part.set.isEmpty);
    seen = seen.union(set);
  }
  return parts;
}

export function determinised(nodes: readonly Node[], first: number, meter: Meter): Language {
  const closure = (from: readonly number[], atStart: boolean, atEnd: boolean): Set<number> => {
    const reached = new Set(from);
    for (const at of reached) {
      const { reads, next } = nodes[at]!;
      if (reads === "nothing" || (reads === "start" && atStart) || (reads === "end" && atEnd)) {
        for (const each of next) reached.add(each);
      }
    }
    meter.spend(reached.size);
    return reached;
  };
  const placeOf = (from: readonly number[], atStart = false) => {
    const reached = closure(from, atStart, false);
    if (reached.has(MATCHED_FOR_GOOD)) return { readers: undefined, final: true };
    const ending = closure([...reached], atStart, true);
    const readers = [...reached].filter((at) => typeof nodes[at]!.reads !== "string").sort((a, b) => a - b);
    return { readers, final: ending.has(MATCHED) || ending.has(MATCHED_FOR_GOOD) };
  };

  const numbers = new Map<CharSet, number>();
  const known = new Map<string, Part[]>();
  const setOf = (at: number) => nodes[at]!.reads as CharSet;
  return explore(
    placeOf([first], true),
    ({ readers, final }) => `${final} ${readers}`,
    (place, idOf) => {
      const { readers, final } = place;
      if (!readers) return { final, moves: [{ set: ANY_CHARACTER, to: idOf(place) }] };
      const sets = [...new Set(readers.map(setOf))];
      const key = sets.map((set) => numbers.get(set) ?? numbers.set(set, numbers.size).get(set)).join();
      const parts = known.get(key) ?? known.set(key, partsOf(sets, meter)).get(key)!;
      meter.spend(parts.length * readers.length);
      const moves = parts.map(({ set, within }): Move => {
        const next = readers.flatMap((at) => (within.has(setOf(at)) ? nodes[at]!.next : []));
        return { set, to: idOf(placeOf(next)) };
      });
      return { final, moves };
    },
    meter,
  );
}
