// From a schema to rules: one for each set of schemas that some value must meet.
import { GRAMMAR } from "@steerbeam/core-native";
import { GrammarBuilder, type Rule } from "../builder.js";
import { ANY_TEXT, intersection, oneOfTexts } from "../language.js";
import { numbersOf } from "../spans.js";
import { Alternatives } from "./alternatives.js";
import { arrayRule } from "./arrays.js";
import type { Compiler } from "./compiler.js";
import type { SchemaDocument } from "./document.js";
import { ANY_KIND, KIND, kindOf, listsOf, NUMBER, type Schema } from "./keywords.js";
import { type Alternative, exceptionsOf, kindsOf, listedIn } from "./merged.js";
import { Numbers } from "./numbers.js";
import { objectRule } from "./objects.js";
import { Strings } from "./strings.js";

const COPIED = KIND.string | NUMBER | KIND.null;

export class Values implements Compiler {
  readonly builder: GrammarBuilder;
  readonly alternatives: Alternatives;
  /** The constants that the schema lists. */
  readonly words = new Set<string>();

  /** `source` is the text that spans come from. */
  constructor(
    readonly document: SchemaDocument,
    private readonly source: string,
  ) {
    this.builder = new GrammarBuilder(document.meter);
    this.alternatives = new Alternatives(document);
  }

  ruleOf(given: readonly Schema[]): Rule {
    const schemas = [...new Set(given)].filter((schema) => schema !== true);
    const entry = this.builder.rule(`value ${this.document.keyOf(schemas)}`, (start) => {
      for (const parts of this.alternatives.of(schemas)) {
        for (const rule of this.#rulesOf(parts)) if (rule) this.builder.call(start, rule, GRAMMAR.end);
      }
    });
    return { entry, budget: Infinity };
  }

  stringsOf(parts: Alternative): Strings {
    return new Strings(parts, this.document, this.source);
  }

  #kindsToWrite(parts: Alternative): number {
    const kinds = kindsOf(parts);
    const marked = parts.find((part) => part["x-from-source"]);
    if (marked) {
      if (kinds & COPIED) return kinds & COPIED;
      this.document.refuse(marked, "x-from-source", "is for a string or a number. Move it to those within.");
    }
    // Whoever lists properties and forgets the type means an object.
    return kinds === ANY_KIND && parts.some((part) => part.properties) ? KIND.object : kinds;
  }

  *#rulesOf(parts: Alternative): Generator<Rule | undefined> {
    const { builder } = this;
    const [kinds, listed, except] = [this.#kindsToWrite(parts), listedIn(parts), exceptionsOf(parts)];
    const fromSource = parts.some((part) => part["x-from-source"]);
    this.document.meter.spend(20 * (parts.length + 1) + (listed?.length ?? 0));
    if (kinds & KIND.object) yield objectRule(parts, this);
    if (kinds & KIND.array) yield arrayRule(parts, this);
    if (kinds & KIND.string) {
      const strings = this.stringsOf(parts);
      for (const word of strings.listed ?? []) this.words.add(word);
      const write = (start: number) => builder.string(start, strings.language(), GRAMMAR.end);
      yield { entry: builder.rule(`string ${strings.key}`, write), budget: strings.most };
    }
    const numbers = kinds & NUMBER ? new Numbers(parts, this.document) : undefined;
    if (numbers && !listed) {
      const write = (start: number) => {
        const within = fromSource ? oneOfTexts(numbersOf(this.source), this.document.meter) : ANY_TEXT;
        for (const language of numbers.languages()) {
          builder.text(start, intersection(within, language, this.document.meter), GRAMMAR.end);
        }
      };
      yield { entry: builder.rule(`number ${fromSource} ${numbers.key}`, write), budget: Infinity };
    }
    const constants = (
      listed ?? [null, true, false].filter((value) => kindOf(value) & kinds && !except.includes(value))
    )
      .filter((value) => (typeof value === "number" ? numbers?.allows(value) : typeof value !== "string"))
      .map((value) => JSON.stringify(value));
    if (constants.length === 0) return;
    if (listed?.some((value) => Number.isInteger(value) && !Number.isSafeInteger(value))) {
      const owner = parts.find((part) => listsOf(part).length > 0)!;
      this.document.refuse(
        owner,
        owner.enum ? "enum" : "const",
        "has a number too large to be read exactly. Make it a string.",
      );
    }
    for (const word of constants) this.words.add(word);
    const write = (start: number) => builder.text(start, oneOfTexts(constants, this.document.meter), GRAMMAR.end);
    yield { entry: builder.rule(`constants ${constants}`, write), budget: Infinity };
  }
}
