// Writes the tables that the addon's matcher reads.
import { GRAMMAR, type GrammarTables } from "@steerbeam/core-native";
import type { CharSet } from "refa";
import { codesOf, type Language, NO_CHARACTER, only } from "./language.js";
import type { Meter } from "./limits.js";

/** The weight of a character, escaped or not. So the lightest way to end a string is also its shortest. */
export const CHARACTER_WEIGHT = 12;

export interface Rule {
  readonly entry: number;
  /** How many of its edges that spend may be taken. */
  readonly budget: number;
}

const { character, skip, call } = GRAMMAR.kinds;
const ESCAPED = NO_CHARACTER.union([{ min: 0, max: 0x1f }], only(0x22), only(0x5c));
const SHORT_ESCAPES = [...'"\\bfnrt'].map((letter) => ({
  letter: only(letter.charCodeAt(0)),
  code: (JSON.parse(`"\\${letter}"`) as string).charCodeAt(0),
}));

/** How a JSON string writes a set: most of it as it is, and some as a letter after a backslash. */
interface Quoted {
  readonly plain: CharSet;
  readonly letters: CharSet;
  /** A control character that has no letter is written only where nothing else will do. */
  readonly control: string | undefined;
}

const quotings = new WeakMap<CharSet, Quoted>();

function quotingOf(set: CharSet): Quoted {
  const known = quotings.get(set);
  if (known) return known;
  const plain = set.isDisjointWith(ESCAPED) ? set : set.without(ESCAPED);
  const letters = NO_CHARACTER.union(...SHORT_ESCAPES.filter(({ code }) => set.has(code)).map(({ letter }) => letter));
  const lowest = plain.isEmpty && letters.isEmpty ? set.ranges[0]?.min : undefined;
  const quoted = { plain, letters, control: lowest?.toString(16).padStart(4, "0") };
  quotings.set(set, quoted);
  return quoted;
}

export class GrammarBuilder {
  readonly #sets: number[] = [];
  readonly #setNumbers = new Map<CharSet | string, number>();
  #setCount = 0;
  readonly #edges: number[] = [];
  #states = GRAMMAR.end + 1;
  readonly #rules = new Map<unknown, number>();
  readonly #unwritten: (() => void)[] = [];

  constructor(private readonly meter: Meter) {}

  state(): number {
    this.meter.state(this.#states);
    return this.#states++;
  }

  /** The first state of the rule with this key. `write` runs later, so rules may call one another to any depth. */
  rule(key: unknown, write: (entry: number) => void): number {
    const known = this.#rules.get(key);
    if (known !== undefined) return known;
    const entry = this.state();
    this.#rules.set(key, entry);
    this.#unwritten.push(() => write(entry));
    return entry;
  }

  skip(from: number, to: number): void {
    this.#edge(from, to, skip, 0, 0, 0);
  }

  call(from: number, { entry, budget }: Rule, to: number): void {
    this.#edge(from, to, call, entry, Math.min(budget, GRAMMAR.noBudget), 0);
  }

  /** Returns `to`. With `spends`, the text takes 1 of its rule's budget. */
  literal(from: number, text: string, to = this.state(), spends = false): number {
    codesOf(text).reduce((at, code, place, { length }) => {
      const next = place === length - 1 ? to : this.state();
      this.#character(at, only(code), next, spends && place === 0, CHARACTER_WEIGHT);
      return next;
    }, from);
    return to;
  }

  /** Any text of a language, as it is. */
  text(from: number, language: Language, to: number): void {
    const states = language.map(() => this.state());
    this.skip(from, states[0]!);
    for (const [at, { final, moves }] of language.entries()) {
      for (const move of moves) this.#character(states[at]!, move.set, states[move.to]!, false, CHARACTER_WEIGHT);
      if (final) this.skip(states[at]!, to);
    }
  }

  /** The same as a JSON string. Each of its characters spends 1. */
  string(from: number, language: Language, to: number): void {
    const states = language.map(() => this.state());
    const escapes = new Map<number, number>();
    this.literal(from, '"', states[0]);
    for (const [at, { final, moves }] of language.entries()) {
      for (const move of moves) {
        const [here, next, quoted] = [states[at]!, states[move.to]!, quotingOf(move.set)];
        this.#character(here, quoted.plain, next, true, CHARACTER_WEIGHT);
        if (quoted.letters.isEmpty && !quoted.control) continue;
        const key = next * 2 ** 24 + this.#numberOf(quoted.control ? move.set : quoted.letters);
        if (!escapes.has(key)) escapes.set(key, this.#afterBackslash(quoted, next));
        this.#character(here, only(0x5c), escapes.get(key)!, true, CHARACTER_WEIGHT / 2);
      }
      if (final) this.literal(states[at]!, '"', to);
    }
  }

  build(): GrammarTables {
    for (const write of this.#unwritten) write();
    return { sets: Int32Array.from(this.#sets), edges: new Int32Array(this.#edges) };
  }

  #afterBackslash({ letters, control }: Quoted, to: number): number {
    const rest = control ? codesOf(`u${control}`).map(only) : [letters];
    return rest.reduceRight((next, set, place) => {
      const at = this.state();
      this.#character(at, set, next, false, place > 0 ? 1 : CHARACTER_WEIGHT / 2 - (rest.length - 1));
      return at;
    }, to);
  }

  #character(from: number, set: CharSet, to: number, spends: boolean, weight: number): void {
    if (!set.isEmpty) this.#edge(from, to, character, this.#numberOf(set), Number(spends), weight);
  }

  #edge(from: number, to: number, kind: number, what: number, budget: number, weight: number): void {
    this.meter.spend(1);
    this.#edges.push(from, to, kind, what, budget, weight);
  }

  #numberOf(set: CharSet): number {
    const known = this.#setNumbers.get(set);
    if (known !== undefined) return known;
    this.meter.spend(1 + set.ranges.length);
    const ends = set.ranges.flatMap(({ min, max }) => [min, max]);
    const key = ends.join();
    if (!this.#setNumbers.has(key)) {
      this.#setNumbers.set(key, this.#setCount++);
      this.#sets.push(set.ranges.length);
      for (const end of ends) this.#sets.push(end);
    }
    return this.#setNumbers.set(set, this.#setNumbers.get(key)!).get(set)!;
  }
}
