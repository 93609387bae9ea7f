// The usual names of columns, and how a name is found in a row whatever its case and spaces.
import { SteerbeamError } from "@steerbeam/metrics";
import type { Row } from "./entry.js";

/** A column that commands look for. Its first name is the project's own, and wins over the others. */
export interface Column {
  readonly names: readonly string[];
  /** The flag that names another. Where a command has none, the file must change. */
  readonly flag?: string;
}

export const SOURCE: Column = { names: ["source", "text", "article", "document"], flag: "--field" };
export const REFERENCE: Column = {
  names: ["reference", "references", "summary", "highlights"],
  flag: "--reference-field",
};

const CONTROLS = ["id", "candidate", "require", "forbid", "structure"];
export const USUAL_NAMES: readonly string[] = [...SOURCE.names, ...REFERENCE.names, ...CONTROLS];

/** "Review Text " and "review_text" are one name. */
export function foldName(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/[\s_-]+/g, "_");
}

const quoted = (names: readonly string[]) => names.map((name) => JSON.stringify(name.slice(0, 60)));

function refuseAmbiguous(names: readonly string[], advice: string): never {
  const message = `The fields ${quoted(names).join(" and ")} could each be the one to read. ${advice}`;
  throw new SteerbeamError("AMBIGUOUS_FIELD", message);
}

/** The row's own spelling of `name`, if it has that field. */
export function findField(row: Row, name: string): string | undefined {
  if (Object.hasOwn(row, name)) return name;
  const folded = foldName(name);
  const found = Object.keys(row).filter((key) => foldName(key) === folded);
  return found.length > 1 ? refuseAmbiguous(found, "Spell the name exactly.") : found[0];
}

export function refuseMissing(row: Row, name: string, advice: string): never {
  const names = Object.keys(row);
  const listed = quoted(names.slice(0, 20)).join(", ") + (names.length > 20 ? ", …" : "");
  const message = `The row has no field "${name}"${names.length > 0 ? `, only ${listed}` : ""}. ${advice}`;
  throw new SteerbeamError("MISSING_FIELD", message);
}

/** The name of the row's field for `column`. `chosen` is the value of the column's flag. */
export function columnOf(row: Row, { names, flag }: Column, chosen?: string): string {
  if (chosen !== undefined) return findField(row, chosen) ?? refuseMissing(row, chosen, `Check ${flag}.`);
  const own = findField(row, names[0]!);
  if (own !== undefined) return own;
  const found = names.flatMap((name) => findField(row, name) ?? []);
  const renaming = `Rename the one to read "${names[0]}".`;
  if (found.length > 1) refuseAmbiguous(found, flag ? `Choose with ${flag}.` : renaming);
  return found[0] ?? refuseMissing(row, names[0]!, flag ? `Name the one to read with ${flag}.` : renaming);
}

/** Gives a function that respells a row's fields as in `names`: " Source" becomes "source". Others stay as they are. */
export function respeller(names: readonly string[]): (row: Row) => Row {
  const spellings = new Map(names.toReversed().map((name) => [foldName(name), name]));
  // Rows mostly share their fields, so the last answer is kept.
  let keys: string[] = [];
  let respelled: string[] | undefined;
  return (row) => {
    const own = Object.keys(row);
    if (own.length !== keys.length || own.some((key, index) => key !== keys[index])) {
      keys = own;
      const wanted = own.map((key) => spellings.get(foldName(key)));
      const unique = wanted.map((name, index) =>
        name !== undefined && wanted.indexOf(name) === wanted.lastIndexOf(name) ? name : own[index]!,
      );
      respelled = unique.some((name, index) => name !== own[index]) ? unique : undefined;
    }
    return respelled ? Object.fromEntries(respelled.map((name, index) => [name, row[keys[index]!]])) : row;
  };
}

/** A row's own fields, to be written beside a result. `rename` gives a new name to each whose own is `taken`. */
export function carriedFields(row: Row, taken: readonly string[], rename = carriedName): Row {
  return Object.fromEntries(
    Object.entries(row).map(([name, value]) => [taken.includes(name) ? rename(row, name) : name, value]),
  );
}

/** A free name for a row's field whose own name a result needs: `tokens` becomes `inputTokens`. */
export function carriedName(row: Row, name: string): string {
  const other = `input${name[0]!.toUpperCase()}${name.slice(1)}`;
  return Object.hasOwn(row, other) ? carriedName(row, other) : other;
}
