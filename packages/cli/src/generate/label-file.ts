import { readFile } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/metrics";
import { fileError } from "../io/file-error.js";

/** A JSON object from labels to values like those of `example`. The library checks the values. */
export async function readByLabel<Value>(path: string, example: Record<string, Value>): Promise<Record<string, Value>> {
  const text = await readFile(path, "utf8").catch((cause) => Promise.reject(fileError("read", path, cause)));
  let cause: unknown;
  try {
    const value = JSON.parse(text.replace(/^\uFEFF/, ""));
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return value;
  } catch (error) {
    cause = error;
  }
  const message = `${path} must hold one JSON object, such as ${JSON.stringify(example)}.`;
  throw new SteerbeamError("INVALID_OPTION", message, { cause });
}
