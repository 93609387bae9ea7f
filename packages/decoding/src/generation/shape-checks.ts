// The checks of `schema`, `pattern` and `choice`, alone and beside other options.
import { z } from "zod";
import { MOST } from "../options.js";
import { refuseClash } from "../validate.js";
import { isSchema } from "./standard-schema.js";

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

type Checked = {
  readonly [Name in (typeof SHAPES | typeof OF_PROSE)[number] | "by" | "enforce" | "checker" | "prefix"]?: unknown;
} & { readonly stop?: readonly string[]; readonly scorers?: readonly { readonly at: string }[] };

export function checkShape(options: Checked): void {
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
