import type { GrammarBuilder, Rule } from "../builder.js";
import type { Alternatives } from "./alternatives.js";
import type { SchemaDocument } from "./document.js";
import type { Schema } from "./keywords.js";
import type { Alternative } from "./merged.js";
import type { Strings } from "./strings.js";

/** What the rules of arrays and objects need for the values within them. */
export interface Compiler {
  readonly document: SchemaDocument;
  readonly builder: GrammarBuilder;
  readonly alternatives: Alternatives;
  /** For a value that meets all of these. */
  ruleOf(schemas: readonly Schema[]): Rule;
  stringsOf(parts: Alternative): Strings;
}
