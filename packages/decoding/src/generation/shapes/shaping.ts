// What `schema`, `pattern` and `choice` have in common, and their checks.
import { z } from "zod";
import type { Constraint, Phrases } from "../../constraints/phrases/compile.js";
import { MOST } from "../../options.js";
import type { ChoiceStrategy } from "../../search/choice.js";
import type { ConstraintState } from "../../search/constraint.js";
import { refuseClash } from "../../validate.js";
import type { GenerateOptions } from "../options.js";
import type { Found } from "../output.js";
import type { GenerateWarning } from "../warning.js";
import { isSchema } from "./standard-schema.js";

/** A shape with the request's other constraints within it. */
export interface Bound {
  /** Tokens that are sure to be enough, after the prefix. */
  readonly least: number;
  /** Tokens that an unset limit should allow. */
  readonly usual: number;
  /** `room` is the number of tokens that may be written. */
  constraint(room: number): ConstraintState;
  readonly choosing?: Pick<ChoiceStrategy, "choices" | "ended">;
}

export interface Shaping {
  /** Whether phrases and facts are read in the values of JSON, and not in the text as it stands. */
  readonly isJson: boolean;
  /** The caller's own words in it, which count as facts. */
  readonly words: readonly string[];
  /** Throws if no output is found that meets them all. */
  around(inner: ConstraintState, opening: readonly number[]): Bound;
  textOf(tokens: readonly number[]): string;
  constraintsIn(text: string, phrases: Phrases): Constraint[];
  /** Set if the output closed before the model would have closed it. */
  cutShort(found: Found, limit: number): GenerateWarning | undefined;
  parse?(text: string): Promise<unknown>;
}

const SHAPES = ["schema", "pattern", "choice"] as const;

export const shapeNamedIn = (options: { readonly [Name in (typeof SHAPES)[number]]?: unknown }) =>
  SHAPES.find((name) => options[name] !== undefined);

export const SHAPE_SETTINGS = {
  schema: z.custom(isSchema, "a JSON Schema as an object, or a Standard Schema that gives one"),
  pattern: z.union([z.string(), z.instanceof(RegExp)], "a regular expression, or a string that holds one"),
  choice: z
    .array(
      z.string("a list of texts, none of them blank").regex(/\S/).max(MOST.prefix),
      `a list of 1 to ${MOST.texts} texts`,
    )
    .min(1)
    .max(MOST.texts),
};

/** These end, divide or judge a text by its sentences, or keep it from ending. */
const OF_PROSE = ["structure", "to", "protect", "maxChars", "sentences", "wholeSentences", "minNewTokens"] as const;

export function checkShape(options: GenerateOptions): void {
  const [name, second] = SHAPES.filter((each) => options[each] !== undefined);
  if (!name) return;
  const { by, enforce, checker = "none", scorers = [], prefix } = options;
  const clash = second ?? OF_PROSE.find((each) => options[each]) ?? (by === "sentence" ? "by" : undefined);
  if (clash)
    refuseClash(`\`${name}\` sets the whole output's form, so it cannot go with \`${clash}\`. Remove one of them.`);
  if (options.stop?.length) refuseClash(`\`${name}\` says where the output ends. Remove \`stop\`.`);
  if (enforce === "filter") refuseClash(`Under \`${name}\` a phrase is always written. Remove \`enforce\`.`);
  if (checker !== "none")
    refuseClash(`Under \`${name}\`, \`grounded\` keeps to facts and checks no sentence. Remove \`checker\`.`);
  if (scorers.some(({ at }) => at === "sentence")) {
    refuseClash(`Under \`${name}\` there are no sentences to score. Give \`scorers\` that judge the output.`);
  }
  if (name === "choice" && prefix) refuseClash("`choice` gives whole outputs. Remove `prefix`, or put it in each.");
}

export function refuseInner(name: string): never {
  refuseClash(
    `No output was found that fits \`${name}\` and also obeys \`require\`, \`forbid\` and \`grounded\`. ` +
      "Make room in it for the phrases, let what the source may lack be left out, or remove one of them.",
  );
}
