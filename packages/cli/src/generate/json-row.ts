// An outcome as one row of the output.

import type { GeneratedText } from "@steerbeam/decoding";
import { carriedName } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { inFlagTerms } from "../messages.js";
import type { Controls } from "./flags.js";
import type { Outcome } from "./inputs.js";

/** Only some results have these, and `score` would read a `candidate` in place of the text. */
const RESERVED = ["seed", "alternatives", "error", "candidate"];

const withoutTokenIds = ({ tokenIds: _, ...output }: GeneratedText) => output;

/** The row's own fields. One whose name the result needs is kept under another: `text` as `source` if that is free. */
function carriedFields(row: Row, taken: ReadonlySet<string>): Row {
  const rename = (name: string) =>
    name === "text" && !Object.hasOwn(row, "source") ? "source" : carriedName(row, name);
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [taken.has(name) ? rename(name) : name, value]));
}

/** `shared` are the flags' controls. Those in force are written out, as `score` reads them. */
export function resultRow(outcome: Outcome, shared: Controls): Row {
  const { id } = outcome;
  if ("error" in outcome) {
    return { id, error: { code: outcome.error.code, message: inFlagTerms(outcome.error.message) } };
  }
  const { alternatives, warnings, truncated, seed, explanation: _, ...output } = outcome.result;
  const result = {
    ...withoutTokenIds(output),
    truncated,
    ...(seed === undefined ? {} : { seed }),
    ...(alternatives.length > 0 ? { alternatives: alternatives.map(withoutTokenIds) } : {}),
    warnings: warnings.map(({ code, message }) => ({ code, message: inFlagTerms(message) })),
  };
  const taken = new Set([...Object.keys(result), ...RESERVED, ...(outcome.row.id === id ? [] : ["id"])]);
  const inForce = Object.entries({ ...shared, ...outcome.controls }).filter(([, value]) => value !== undefined);
  return { id, ...result, ...carriedFields(outcome.row, taken), ...Object.fromEntries(inForce) };
}
