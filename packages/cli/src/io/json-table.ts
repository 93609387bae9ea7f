// The ways in which one JSON object holds a whole table: under a key such as "data", or in one of pandas' orientations.
import { findField, foldName, SOURCE } from "./columns.js";
import type { Row } from "./entry.js";

const isObject = (value: unknown): value is Row => typeof value === "object" && value !== null;
const areNumbers = (keys: readonly string[]) => keys.length > 0 && keys.every((key) => /^\d+$/.test(key));

/** Names of a list that holds a file's rows, even if a "source" beside it says where they are from. */
const ROW_LISTS = /^(data|rows|records|items|examples)$/i;

/** A list as a row, if it has a member for each column. */
export function named(list: unknown, columns: readonly unknown[]): Row | undefined {
  if (!Array.isArray(list) || list.length !== columns.length) return undefined;
  return Object.fromEntries(columns.map((name, index) => [name, list[index]]));
}

/** Parsing sorts keys that are numbers, but a shuffled table's rows must keep the file's order. */
function keysAsWritten(object: Row, json: string): string[] {
  const keys = Object.keys(object);
  if (Array.isArray(object) || !areNumbers(keys)) return keys;
  const written = Array.from(json.matchAll(/[{,]\s*"(\d+)"\s*:/g), ([, key]) => key!);
  return [...new Set([...written, ...keys])].filter((key) => Object.hasOwn(object, key));
}

/** A row's label is kept as "index", unless it is only a number. */
const labelled = (row: unknown, index: unknown) =>
  isObject(row) && !Array.isArray(row) && typeof index === "string" && !areNumbers([index]) ? { index, ...row } : row;

/** For an object of objects with the same keys. Numbers label rows, and names that the command reads label columns. */
function orientationOf(whole: Row, known: ReadonlySet<string>): "columns" | "index" | undefined {
  const members = Object.values(whole);
  if (members.length === 0 || !members.every(isObject)) return undefined;
  const [outer, inner] = [Object.keys(whole), Object.keys(members[0]!)];
  const isKnown = (key: string) => known.has(foldName(key));
  const sameKeys = (member: Row) => Object.keys(member).length === inner.length && inner.every((key) => key in member);
  if ((areNumbers(inner) || outer.some(isKnown)) && members.every(sameKeys)) return "columns";
  return areNumbers(outer) || (inner.some(isKnown) && !outer.some(isKnown)) ? "index" : undefined;
}

/** Gives `undefined` if `whole` is one row. `json` is its text. */
export function rowsWithin(whole: unknown, json: string, known: ReadonlySet<string>): unknown[] | undefined {
  if (!isObject(whole)) return undefined;
  const { columns, data, index } = whole;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    return data.map((list, at) => labelled(named(list, columns), Array.isArray(index) && index[at]));
  }
  const members = Object.entries(whole);
  const [list, another] = members.filter(([, value]) => Array.isArray(value) && isObject(value[0]));
  if (list && !another && (ROW_LISTS.test(list[0]) || !SOURCE.names.some((name) => findField(whole, name)))) {
    return list[1] as unknown[];
  }
  const orientation = orientationOf(whole, known);
  if (orientation === "index") return keysAsWritten(whole, json).map((key) => labelled(whole[key], key));
  if (orientation !== "columns") return undefined;
  const rowAt = (key: string) => Object.fromEntries(members.map(([name, column]) => [name, (column as Row)[key]]));
  return keysAsWritten(members[0]![1] as Row, json).map((key) => labelled(rowAt(key), key));
}
