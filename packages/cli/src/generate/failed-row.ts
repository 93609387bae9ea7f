import { carriedFields, carriedName } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import type { Failure } from "../io/items.js";

/** Every field that a result may have, and `candidate`, which `score` would read as one. */
const RESULT_FIELDS =
  "text tokens logProb finish constraints sentences truncated seed alternatives warnings error candidate";

const rename = (row: Row, name: string) =>
  name === "text" && !Object.hasOwn(row, "source") ? "source" : carriedName(row, name);

/** A failed row's own fields, under the names that they have in a row that succeeded. */
export function failedRowFields({ id, row = {} }: Failure): Row {
  return carriedFields(row, [...RESULT_FIELDS.split(" "), ...(row.id === id ? [] : ["id"])], rename);
}
