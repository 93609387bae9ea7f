// An outcome as one row of the output.

import type { GeneratedText } from "@steerbeam/decoding";
import { carriedFields, carriedName } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { inFlagTerms } from "../messages.js";
import type { Controls } from "./flags.js";
import type { Outcome } from "./inputs.js";
import { SHAPE_OF_CELL } from "./shapes.js";

/** Every field that a result may have, and `candidate`, which `score` would read as one. */
const RESULT_FIELDS =
  "text tokens logProb finish constraints sentences truncated seed alternatives warnings error candidate".split(" ");
/** A row's own field of one of these names keeps it, unless the result has one too. */
const OPTIONAL_FIELDS = ["thinking", "support", "value", "choices", "tokenLogProbs"];

const withoutTokenIds = ({ tokenIds: _, ...output }: GeneratedText) => output;

/** `text` is kept as `source` if that is free. */
const rename = (row: Row, name: string) =>
  name === "text" && !Object.hasOwn(row, "source") ? "source" : carriedName(row, name);

/** `shared` are the flags' controls. Those in force are written out, as `score` reads them. */
export function resultRow(outcome: Outcome, shared: Controls): Row {
  const { id, row = {} } = outcome;
  const optional = OPTIONAL_FIELDS.filter((name) => "result" in outcome && name in outcome.result);
  const own = carriedFields(row, [...RESULT_FIELDS, ...(row.id === id ? [] : ["id"]), ...optional], rename);
  if ("error" in outcome) {
    return { id, error: { code: outcome.error.code, message: inFlagTerms(outcome.error.message) }, ...own };
  }
  const { alternatives, warnings, truncated, seed, explanation: _, ...output } = outcome.result;
  const result = {
    ...withoutTokenIds(output),
    truncated,
    ...(seed === undefined ? {} : { seed }),
    ...(alternatives.length > 0 ? { alternatives: alternatives.map(withoutTokenIds) } : {}),
    warnings: warnings.map(({ code, message }) => ({ code, message: inFlagTerms(message) })),
  };
  const inForce = Object.entries({ ...shared, ...outcome.controls }).filter(
    ([name, value]) => value !== undefined && name !== "messages" && !(name in SHAPE_OF_CELL),
  );
  return { id, ...result, ...own, ...Object.fromEntries(inForce) };
}
