// From a schema to rules: one for each set of schemas that some value must meet.
import { GRAMMAR } from "@steerbeam/core-native";
import { GrammarBuilder, type Rule } from "../builder.js";
import { oneOfTexts } from "../language.js";
import { Alternatives } from "./alternatives.js";
import { arrayRule } from "./arrays.js";
import type { SchemaDocument } from "./document.js";
import { KIND, kindOf, NUMBER, type Schema } from "./keywords.js";
import { type Alternative, exceptionsOf, kindsOf, listedIn } from "./merged.js";
import { Numbers } from "./numbers.js";
import { objectRule } from "./objects.js";
import { Strings } from "./strings.js";

export class Values {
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

  /** Whether to write names that the schema neither lists nor has a pattern for. Left free to, a model makes them up. */
  writesUnlisted(parts: Alternative): boolean {
    const lists = ({ properties = {} }: Alternative[number]) =>
      Object.values(properties).some((each) => each !== false);
    const invites = parts.some((part) => part.additionalProperties || part.propertyNames || part.minProperties);
    return invites || !parts.some((part) => lists(part) || part.patternProperties);
  }

  *#rulesOf(parts: Alternative): Generator<Rule | undefined> {
    const { builder } = this;
    const [kinds, listed, except] = [kindsOf(parts), listedIn(parts), exceptionsOf(parts)];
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
        for (const language of numbers.languages()) builder.text(start, language, GRAMMAR.end);
      };
      yield { entry: builder.rule(`number ${numbers.key}`, write), budget: Infinity };
    }
    const constants = (
      listed ?? [null, true, false].filter((value) => kindOf(value) & kinds && !except.includes(value))
    )
      .filter((value) => (typeof value === "number" ? numbers?.allows(value) : typeof value !== "string"))
      .map((value) => JSON.stringify(value));
    if (constants.length === 0) return;
    for (const word of constants) this.words.add(word);
    const write = (start: number) => builder.text(start, oneOfTexts(constants, this.document.meter), GRAMMAR.end);
    yield { entry: builder.rule(`constants ${constants}`, write), budget: Infinity };
  }
}
