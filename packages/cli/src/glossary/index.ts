import type { Glossary } from "@steerbeam/decoding";
import { type Direction, glossaryOf, refuse } from "./concepts.js";
import { readTable } from "./table.js";

/** A file may have many languages, and a worker's jobs each choose their own. */
export type GlossaryFile = (direction?: Direction) => Glossary;

export async function readGlossary(path: string, warn?: (message: string) => void): Promise<GlossaryFile> {
  const termbase = await (/\.(tbx|xml)$/i.test(path)
    ? (await import("./tbx.js")).readTbx(path)
    : readTable(path, warn));
  if (termbase.concepts.length === 0) refuse(`${path} has no terms.`);
  const known = new Map<string, Glossary>();
  return (direction = {}) => {
    const key = `${direction.from} ${direction.to}`;
    return known.get(key) ?? known.set(key, glossaryOf(termbase, direction, path)).get(key)!;
  };
}
