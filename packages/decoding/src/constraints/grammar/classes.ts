// The characters that one element of a pattern matches. Unicode's properties and cases come from the running engine,
// whose RegExp will validate the output: refa's tables are of an older Unicode.
import type { AST } from "@eslint-community/regexpp";
import { type CharSet, JS } from "refa";
import { ANY_CHARACTER, NO_CHARACTER } from "./language.js";
import { GRAMMAR_LIMITS, type Meter } from "./limits.js";

/** In the meter's steps: merging a property's ranges, finding them the first time, and finding a set's other cases. */
const WORK = { property: 1000, newProperty: 20_000, cases: 200 };

const SCALARS = ANY_CHARACTER.without({ min: 0xd800, max: 0xdfff });

/** Finds which of a set's characters a class matches, in one pass over a text of them all. */
function searcherOf(set: CharSet): (regex: RegExp) => CharSet {
  const units = new Uint16Array(2 * set.size);
  let length = 0;
  for (const { min, max } of set.ranges) {
    for (let code = min; code <= max; code++) {
      if (code > 0xffff) units[length++] = 0xd7c0 + (code >> 10);
      units[length++] = code > 0xffff ? 0xdc00 + (code & 0x3ff) : code;
    }
  }
  const text = Buffer.from(units.buffer, 0, 2 * length).toString("utf16le");
  return (regex) => {
    const runs = Array.from(text.matchAll(regex), ([run]) => ({
      min: run.codePointAt(0)!,
      max: [...run.slice(-2)].at(-1)!.codePointAt(0)!,
    }));
    return NO_CHARACTER.union(runs).intersect(set);
  };
}

const properties = new Map<string, CharSet>();

function havingProperty(name: string): CharSet {
  if (!properties.has(name)) properties.set(name, searcherOf(SCALARS)(new RegExp(`\\p{${name}}+`, "gu")));
  return properties.get(name)!;
}

let searchCased: ReturnType<typeof searcherOf> | undefined;

function inEveryCase(set: CharSet): CharSet {
  const cased = havingProperty("Changes_When_Casemapped");
  const ranges = set.intersect(cased).ranges.map(({ min, max }) => `\\u{${min.toString(16)}}-\\u{${max.toString(16)}}`);
  searchCased ??= searcherOf(cased);
  return set.union(searchCased(new RegExp(`[${ranges.join("")}]+`, "giu")));
}

export class Classes {
  readonly #known = new Map<string, CharSet>();
  readonly #flags: JS.Flags;

  constructor(
    flags: string,
    private readonly meter: Meter,
    private readonly unsupported: (element: AST.NodeBase, what: string) => never,
  ) {
    const [ignoreCase, dotAll, unicodeSets] = [..."isv"].map((flag) => flags.includes(flag));
    this.#flags = { ignoreCase, dotAll, ...(unicodeSets ? { unicodeSets: true } : { unicode: true }) } as JS.Flags;
  }

  of(element: JS.CharacterElement): CharSet {
    if (!this.#known.has(element.raw)) {
      this.meter.spend(element.raw.length);
      this.#known.set(element.raw, this.#read(element, 0));
    }
    return this.#known.get(element.raw)!;
  }

  #read(element: JS.CharacterElement, depth: number): CharSet {
    if (depth > GRAMMAR_LIMITS.depth) this.meter.refuse("nested classes", GRAMMAR_LIMITS.depth);
    const read = (part: JS.CharacterElement) => this.#read(part, depth + 1);
    const signed = (set: CharSet) => ("negate" in element && element.negate ? set.negate() : set);
    switch (element.type) {
      case "CharacterClass":
        return signed(NO_CHARACTER.union(element.elements.flatMap((each) => read(each).ranges)));
      case "ExpressionCharacterClass":
        return signed(read(element.expression));
      case "ClassIntersection":
        return read(element.left).intersect(read(element.right));
      case "ClassSubtraction":
        return read(element.left).without(read(element.right));
    }
    if (element.type === "CharacterSet" && element.kind === "property" && !element.strings) {
      const set = this.#property(element);
      // Only under the v flag does `\P{Lu}` ignore case before it negates.
      return this.#flags.unicodeSets ? signed(this.#folded(set)) : this.#folded(signed(set));
    }
    const { chars, accept } = JS.parseUnicodeSet(element, this.#flags);
    return accept.isEmpty ? this.#folded(chars) : this.unsupported(element, "a class of strings");
  }

  #property(element: AST.UnicodePropertyCharacterSet): CharSet {
    const name = element.raw.slice(3, -1);
    this.meter.spend(WORK.property);
    this.meter.spendOnce(name, WORK.newProperty);
    try {
      return havingProperty(name);
    } catch {
      return this.unsupported(element, "a property of a newer Unicode than this Node's");
    }
  }

  #folded(set: CharSet): CharSet {
    if (!this.#flags.ignoreCase) return set;
    this.meter.spend(WORK.cases * Math.ceil(set.ranges.length / 50));
    return inEveryCase(set);
  }
}
