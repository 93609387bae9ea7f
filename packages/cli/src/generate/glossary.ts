import type { Glossary } from "@steerbeam/decoding";
import { SteerbeamError } from "@steerbeam/metrics";
import { respeller } from "../io/columns.js";
import { asText, listField } from "../io/fields.js";
import { readRows } from "../io/read.js";

const FORM =
  'A glossary has the columns "source" and "target", under a header, or is one JSON object from terms to targets.';

const isTerm = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

function refuse(problem: string): never {
  throw new SteerbeamError("INVALID_GLOSSARY", `${problem} ${FORM}`);
}

/** Several targets of one term, in a list or in several rows, are alternatives. */
export async function readGlossary(path: string, warn?: (message: string) => void): Promise<Glossary> {
  const terms = new Map<string, string[]>();
  const respell = respeller(["source", "target"]);
  for await (const entry of readRows(path, {}, { names: ["target"], asWritten: true, warn })) {
    if ("error" in entry) throw entry.error;
    const { place } = entry;
    const row = respell(entry.row);
    const isMapping = /\.json$/i.test(path) && !("source" in row && "target" in row);
    for (const [source, target] of isMapping ? Object.entries(entry.row) : [[asText(row.source), row.target]]) {
      const targets = typeof asText(target) === "string" || Array.isArray(target) ? listField(target, "target") : [];
      if (!isTerm(source) || targets.length === 0 || !targets.every(isTerm)) {
        refuse(`${path} lacks a term or its target at ${place}.`);
      }
      terms.set(source.trim(), [...new Set([...(terms.get(source.trim()) ?? []), ...targets])]);
    }
  }
  if (terms.size === 0) refuse(`${path} has no terms.`);
  return Object.freeze(Object.fromEntries(terms));
}
