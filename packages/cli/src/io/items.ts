// A file's rows on their way through a command. Each has an id, and a row that fails keeps its place.
import { SteerbeamError } from "@steerbeam/metrics";
import { inputName, peek } from "./bytes.js";
import type { Entry, Place, Row } from "./entry.js";

/** A text from the command line has no place. */
export interface Item extends Partial<Place> {
  readonly id: unknown;
  /** Among the rows of its file, from 1. */
  readonly number?: number;
  readonly row: Row;
}

/** The error's message names the row's place. */
export type Failure = Omit<Item, "row"> & { readonly row?: Row; readonly error: SteerbeamError };

export type Items<T> = Iterable<T | Failure> | AsyncIterable<T | Failure>;

/** Fails a row alone. An error that is not the row's own is thrown again. */
export function failureOf(item: Item, error: unknown): Failure {
  if (!(error instanceof SteerbeamError) || item.place === undefined) throw error;
  return { ...item, error: new SteerbeamError(error.code, `${item.place}: ${error.message}`) };
}

/** Gives each row its number as its id. */
export async function* numbered(entries: AsyncIterable<Entry>): AsyncGenerator<Item | Failure> {
  let number = 0;
  for await (const entry of entries) yield { id: ++number, number, ...entry };
}

/** Adds what `step` returns to each item that has not failed. */
export async function* extend<T extends Item, U>(items: Items<T>, step: (item: T) => U | Promise<U>) {
  const attempt = async (item: T): Promise<T & U> => ({ ...item, ...(await step(item)) });
  for await (const item of items) yield "error" in item ? item : attempt(item).catch((error) => failureOf(item, error));
}

/** When this many rows in turn lack a field, the flags are at fault, and not the rows. */
const ROWS_TO_BLAME_FLAGS = 20;

/** Reads to the first usable row, so that a missing file or column is reported before any model loads. */
export async function checkFirstRows<T extends Item>(items: AsyncIterable<T | Failure>, path: string) {
  const lacksField = (item: T | Failure): item is Failure => "error" in item && /_FIELD$/.test(item.error.code);
  const { seen, all } = await peek(items, (some) => !some.every(lacksField) || some.length === ROWS_TO_BLAME_FLAGS);
  if (!seen[0]) throw new SteerbeamError("EMPTY_INPUT", `${inputName(path)} has no rows.`);
  if (!seen.every(lacksField)) return { usable: seen.at(-1)!, all };
  const { code, message } = seen[0].error;
  const advice =
    code === "MISSING_FIELD" && /\.[ct]sv(\.gz)?$/i.test(path) && " A table with no header needs --columns.";
  throw new SteerbeamError(code, message.replace(`${seen[0].place}: `, "") + (advice || ""));
}
