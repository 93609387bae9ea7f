import type { Glossary } from "@steerbeam/decoding";
import { SteerbeamError } from "@steerbeam/metrics";
import { readJsonl } from "../io/jsonl.js";

const isTerm = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

/** Rows of `source` and `target`. Several targets of one term, in a list or in several rows, are alternatives. */
export async function readGlossary(path: string): Promise<Glossary> {
  const terms = new Map<string, string[]>();
  for await (const entry of readJsonl(path)) {
    if ("error" in entry)
      throw new SteerbeamError("INVALID_GLOSSARY", `${path}, line ${entry.line}: ${entry.error.message}`);
    const { source, target } = entry.row;
    const targets = [target].flat();
    if (!isTerm(source) || !targets.every(isTerm))
      throw new SteerbeamError("INVALID_GLOSSARY", `${path}, line ${entry.line}`);
    terms.set(source, [...(terms.get(source) ?? []), ...targets]);
  }
  return Object.freeze(Object.fromEntries(terms));
}
