import { readFile } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { messageOf } from "./system.js";

/** The files of one model: a folder, or one commit on the hub. File names use `/`. */
export interface ModelFiles {
  /** As the user gave it, for messages. */
  readonly name: string;
  /**
   * The path of `file` on this machine, fetched if need be; `undefined` where the model has no such file.
   *
   * Every client looks for `file` before it fetches any of `laterFiles`. If one of those is cached and `file` is not,
   * the model very likely lacks it, so an unreachable hub is not waited for.
   */
  find(file: string, laterFiles?: readonly string[]): Promise<string | undefined>;
  /** Whether the model has `file`, without fetching it. */
  has(file: string, laterFiles?: readonly string[]): Promise<boolean>;
  /** The error for a model that lacks `what`. */
  missing(what: string, fix: string): SteerbeamError;
  /** A text that changes whenever the weights do. */
  version(): Promise<string>;
}

export const jsonObject = z.record(z.string(), z.unknown());

/** Whether a name, which may come from a downloaded file, stays inside the folder that it is joined to. */
export function staysInside(file: string): boolean {
  return !/[\\:\0]/.test(file) && file.split("/").every((part) => part !== "" && part !== "." && part !== "..");
}

export function damaged(path: string, fault: string): SteerbeamError {
  return new SteerbeamError(
    "DAMAGED_FILE",
    `${path} is damaged: ${fault}. Replace it with a sound copy; a file in the hub's cache is fetched again once deleted.`,
  );
}

export function unreadable(path: string, cause: unknown): SteerbeamError {
  return new SteerbeamError(
    "UNREADABLE_FILE",
    `Cannot read ${path} (${messageOf(cause)}). Check the path and its permissions.`,
    { cause },
  );
}

export function readBytes(path: string): Promise<Buffer> {
  return readFile(path).catch((error) => Promise.reject(unreadable(path, error)));
}

/** Without a byte order mark. */
export async function readText(path: string): Promise<string> {
  return new TextDecoder().decode(await readBytes(path));
}

export function parseJson<T>(text: string, schema: z.ZodType<T>, path: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw damaged(path, `its JSON does not parse (${messageOf(error)})`);
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path: field, message } = result.error.issues[0]!;
  throw damaged(path, field.length > 0 ? `${field.join(".")}: ${message}` : message);
}

export async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  return parseJson(await readText(path), schema, path);
}

/** Finds and reads a JSON file that the model may lack. */
export async function findJson<T>(
  files: ModelFiles,
  file: string,
  schema: z.ZodType<T>,
  laterFiles?: readonly string[],
): Promise<T | undefined> {
  const path = await files.find(file, laterFiles);
  return path === undefined ? undefined : readJson(path, schema);
}
