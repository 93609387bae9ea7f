// Whether a system's row and a baseline's are outputs for the same input.
import { SteerbeamError } from "@steerbeam/metrics";
import type { Row } from "../io/entry.js";
import { listField } from "../io/fields.js";
import { sourceOf } from "./items.js";

/** Fields that identify an input, the surest first. Later ones may differ by design, as when a baseline has no plan. */
const EVIDENCE: Record<string, (row: Row) => unknown[]> = {
  references: ({ references, reference }) => (references ? listField(references, "references") : [reference].flat()),
  sources: (row) => [sourceOf(row)],
  phrases: ({ phrases, require }) => listField(phrases ?? require, "phrases").flat(),
  plans: ({ structure }) => [listField(structure, "structure").join()],
};

/** The texts of a field, in a form that ignores their order and spacing. It is "" if the row has none that can be read. */
function textsOf(row: Row, read: (row: Row) => unknown[]): string {
  try {
    return read(row)
      .map((text) => `${text ?? ""}`.replace(/\s+/g, " ").trim())
      .filter(Boolean)
      .sort()
      .join("\n");
  } catch (error) {
    if (error instanceof SteerbeamError) return "";
    throw error;
  }
}

/** Their ids must agree, and so must the first other evidence that both have: ids may be only row numbers. */
export function checkPair(ours: Row, theirs: Row, place: string): void {
  const fix = "Put both files in the same order.";
  const [id, otherId] = [ours.id, theirs.id].map((each) => JSON.stringify(typeof each === "number" ? `${each}` : each));
  if (id && otherId && id !== otherId) {
    throw new SteerbeamError("ID_MISMATCH", `${place} has the id ${id}, but the baseline's row has ${otherId}. ${fix}`);
  }
  for (const [name, read] of Object.entries(EVIDENCE)) {
    const [our, their] = [textsOf(ours, read), textsOf(theirs, read)];
    if (our === "" || their === "") continue;
    if (our === their) return;
    throw new SteerbeamError("REFERENCE_MISMATCH", `${place} and the baseline's row have different ${name}. ${fix}`);
  }
}
