// Sets of texts, as finite automata over code points.
import { CharSet } from "refa";
import type { Meter } from "./limits.js";

const LAST = 0x10ffff;
export const NO_CHARACTER = CharSet.empty(LAST);
export const ANY_CHARACTER = CharSet.all(LAST);

const ASCII = Array.from({ length: 128 }, (_, code) => CharSet.fromCharacter(LAST, code));

export const only = (code: number): CharSet => ASCII[code] ?? CharSet.fromCharacter(LAST, code);
export const codesOf = (text: string): number[] => Array.from(text, (character) => character.codePointAt(0)!);

export interface Move {
  readonly set: CharSet;
  readonly to: number;
}

export interface LanguageState {
  readonly final: boolean;
  readonly moves: readonly Move[];
}

/** It starts in the first state. No two moves of a state share a character, except in languages of spans and of numbers. */
export type Language = readonly LanguageState[];

export const ANY_TEXT: Language = [{ final: true, moves: [{ set: ANY_CHARACTER, to: 0 }] }];

/** The language whose states are all the places that can be reached. `visit` numbers a place's successors with `idOf`. */
export function explore<Place>(
  start: Place,
  keyOf: (place: Place) => string | number,
  visit: (place: Place, idOf: (next: Place) => number) => LanguageState,
  meter: Meter,
): Language {
  const places = [start];
  const ids = new Map([[keyOf(start), 0]]);
  const idOf = (place: Place): number => {
    const key = keyOf(place);
    if (!ids.has(key)) {
      ids.set(key, places.length);
      meter.state(places.push(place));
    }
    return ids.get(key)!;
  };
  const states: LanguageState[] = [];
  for (const place of places) states.push(visit(place, idOf));
  return states;
}

export function intersection(a: Language, b: Language, meter: Meter): Language {
  if (a === ANY_TEXT || b === ANY_TEXT) return a === ANY_TEXT ? b : a;
  const visit = (pair: number, idOf: (next: number) => number) => {
    const [one, other] = [a[Math.floor(pair / b.length)]!, b[pair % b.length]!];
    const moves: Move[] = [];
    for (const left of one.moves) {
      for (const right of other.moves) {
        meter.spend(1 + (left.set.ranges.length + right.set.ranges.length) / 16);
        if (left.set.isDisjointWith(right.set)) continue;
        const set = left.set.isSubsetOf(right.set) ? left.set : left.set.intersect(right.set);
        moves.push({ set, to: idOf(left.to * b.length + right.to) });
      }
    }
    return { final: one.final && other.final, moves };
  };
  return explore(0, (pair) => pair, visit, meter);
}

const rests = new WeakMap<CharSet, CharSet>();

/** Most states have one move, on a set that many share. */
function restOf(moves: readonly Move[]): CharSet {
  if (moves.length === 0) return ANY_CHARACTER;
  if (moves.length > 1) return NO_CHARACTER.union(moves.flatMap(({ set }) => set.ranges)).negate();
  const { set } = moves[0]!;
  return rests.get(set) ?? rests.set(set, set.negate()).get(set)!;
}

export function complement(language: Language, meter: Meter): Language {
  const outside = language.length;
  const states = language.map(({ final, moves }) => {
    const set = restOf(moves);
    meter.spend(moves.length + set.ranges.length / 4);
    return { final: !final, moves: set.isEmpty ? moves : [...moves, { set, to: outside }] };
  });
  return [...states, { final: true, moves: [{ set: ANY_CHARACTER, to: outside }] }];
}

export function oneOfTexts(texts: Iterable<string>, meter: Meter): Language {
  const states = [{ final: false, moves: [] as Move[] }];
  const children = new Map<number, number>();
  for (const text of texts) {
    let at = 0;
    for (const code of codesOf(text)) {
      const key = at * (LAST + 1) + code;
      if (!children.has(key)) {
        children.set(key, states.length);
        states[at]!.moves.push({ set: only(code), to: states.length });
        meter.state(states.push({ final: false, moves: [] }));
      }
      at = children.get(key)!;
    }
    states[at]!.final = true;
  }
  return states;
}

export function atLeast(length: number, meter: Meter): Language {
  if (length === 0) return ANY_TEXT;
  const visit = (count: number, idOf: (next: number) => number) => ({
    final: count === length,
    moves: [{ set: ANY_CHARACTER, to: idOf(Math.min(count + 1, length)) }],
  });
  return explore(0, (count) => count, visit, meter);
}

export function isEmpty(language: Language): boolean {
  const reached = new Set([0]);
  for (const at of reached) {
    if (language[at]!.final) return false;
    for (const { to } of language[at]!.moves) reached.add(to);
  }
  return true;
}

/** Like `complement`, not for languages of spans or of numbers. */
export function holds(language: Language, text: string): boolean {
  let state = language[0];
  for (const code of codesOf(text)) state = language[state?.moves.find(({ set }) => set.has(code))?.to ?? -1];
  return state?.final ?? false;
}
