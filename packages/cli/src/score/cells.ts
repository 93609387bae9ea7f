// What `generate` wrote into a table's cells as JSON, read back.
import type { Row } from "../io/entry.js";
import { OTHER_FIELDS } from "../io/write.js";

/** A cell that is not JSON stays as it is. */
export function jsonIn(cell: string): unknown {
  try {
    return cell === "" ? undefined : JSON.parse(cell);
  } catch {
    return cell;
  }
}

/** Adds the fields for which the header had no column. */
export function withOtherFields(row: Row): Row {
  const cell = row[OTHER_FIELDS];
  const others = typeof cell === "string" && jsonIn(cell);
  return typeof others === "object" && !Array.isArray(others) ? { ...others, ...row } : row;
}

/** A reference that is no JSON list is one text, whatever bars or brackets it holds. */
export function withLists(row: Row, inCells = false): Row {
  const { sentences, constraints, reference } = row;
  const list = inCells && typeof reference === "string" && /^\[\s*"/.test(reference) && jsonIn(reference);
  if (!Array.isArray(list) && typeof sentences !== "string" && typeof constraints !== "string") return row;
  return {
    ...row,
    ...(Array.isArray(list) && { reference: list }),
    ...(typeof sentences === "string" && { sentences: jsonIn(sentences) }),
    ...(typeof constraints === "string" && { constraints: jsonIn(constraints) }),
  };
}
