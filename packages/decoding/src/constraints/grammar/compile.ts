// From a schema or a pattern to a matcher for one vocabulary.
import {
  createTokenTrie,
  GRAMMAR,
  type GrammarTables,
  SteerbeamError,
  TokenMatcher,
  type TokenTrie,
} from "@steerbeam/core-native";
import { quote } from "../../validate.js";
import { CHARACTER_WEIGHT, GrammarBuilder } from "./builder.js";
import { GRAMMAR_LIMITS, Meter, refuse, type Subject } from "./limits.js";
import { matching } from "./regex.js";
import { SchemaDocument } from "./schema/document.js";
import type { Schema } from "./schema/keywords.js";
import { Values } from "./schema/values.js";

/** A schema as JSON, with the text that its spans come from; or a pattern with its flags. */
export type GrammarSource =
  | { readonly subject: "schema"; readonly text: string; readonly source: string }
  | { readonly subject: "pattern"; readonly text: string; readonly flags: string };

/** Rules for the output as it is, after a space, and in either way. */
export type Entries = Readonly<Record<"bare" | "spaced" | "either", number>>;

export interface Compiled {
  readonly matcher: TokenMatcher;
  readonly entries: Entries;
  /** The constants that it lists. */
  readonly words: readonly string[];
  /** The numbers in its tables. */
  readonly size: number;
}

interface Rules {
  readonly builder: GrammarBuilder;
  readonly bare: number;
  readonly words: Iterable<string>;
  refuseEmpty(): never;
}

function rulesOf(given: GrammarSource): Rules {
  if (given.subject === "schema") {
    const document = new SchemaDocument(JSON.parse(given.text) as Schema);
    const values = new Values(document, given.source);
    const { builder, words } = values;
    const refuseEmpty = () => {
      if (!given.text.includes('"x-from-source":true')) document.refuseEmpty();
      const message =
        'The source has no span that fits a required "x-from-source" value. Make that optional or nullable.';
      throw new SteerbeamError("NO_OUTPUT", message);
    };
    return { builder, words, bare: values.ruleOf([document.root]).entry, refuseEmpty };
  }
  const meter = new Meter("pattern");
  const refusal = (problem: string) => refuse("pattern", `The pattern ${problem}`);
  const language = matching({ source: given.text, flags: given.flags, whole: true }, meter, refusal);
  const builder = new GrammarBuilder(meter);
  const bare = builder.rule("pattern", (entry) => builder.text(entry, language, GRAMMAR.end));
  return { builder, bare, words: [given.text], refuseEmpty: () => refusal("matches no text. Correct it.") };
}

/** A vocabulary in which each byte is a token, and is its own number. */
export const byteTrie = (): TokenTrie =>
  createTokenTrie(
    Uint8Array.from({ length: 256 }, (_, byte) => byte),
    Int32Array.from({ length: 257 }, (_, byte) => byte),
    256,
    new Int32Array(),
  );

/** The shortest text, whatever the vocabulary. */
function shortestText({ sets, edges }: GrammarTables, entry: number, subject: Subject): string | undefined {
  const matcher = new TokenMatcher(byteTrie(), sets, edges);
  if (matcher.weight(entry) === Infinity) return undefined;
  if (matcher.weight(entry) >= GRAMMAR.tooLong - CHARACTER_WEIGHT) {
    new Meter(subject).refuse("characters in its shortest output", GRAMMAR.tooLong / CHARACTER_WEIGHT);
  }
  const bytes: number[] = [];
  for (let state = matcher.start(entry); matcher.owed(state) > 0; state = matcher.advance(state, bytes.at(-1)!)) {
    bytes.push(matcher.finishingToken(state));
  }
  return Buffer.from(bytes).toString();
}

/** `canWrite` says whether the vocabulary has a character. */
export function compileGrammar(
  given: GrammarSource,
  trie: TokenTrie,
  canWrite: (character: string) => boolean,
): Compiled {
  const { subject, text } = given;
  if (text.length > GRAMMAR_LIMITS.characters) new Meter(subject).refuse("characters", GRAMMAR_LIMITS.characters);
  const { builder, bare, words, refuseEmpty } = rulesOf(given);
  const entries = { bare, spaced: builder.state(), either: builder.state() };
  builder.literal(entries.spaced, " ", bare);
  for (const entry of [bare, entries.spaced]) builder.skip(entries.either, entry);
  const tables = builder.build();
  const matcher = new TokenMatcher(trie, tables.sets, tables.edges);
  if (matcher.weight(bare) < GRAMMAR.tooLong - CHARACTER_WEIGHT) {
    return { matcher, entries, words: [...words], size: tables.sets.length + tables.edges.length };
  }
  const lacking = [...new Set(shortestText(tables, bare, subject) ?? refuseEmpty())].filter((each) => !canWrite(each));
  throw new SteerbeamError(
    "UNSPELLABLE_SHAPE",
    `This model's vocabulary cannot write ${lacking.slice(0, 5).map(quote).join(", ")}, which the ${subject} needs. ` +
      `Use a model that can, or ${subject === "schema" ? "a pattern or choices" : "another pattern"}.`,
  );
}
