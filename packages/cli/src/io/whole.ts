// Inputs that are read in one piece, in any encoding that rows may have.
import { existsSync } from "node:fs";
import { SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { warn } from "../messages.js";
import { inputName } from "./bytes.js";
import { atLine } from "./entry.js";
import { readText } from "./folder.js";

/** All of a file, or of standard input for "-". */
export function readWhole(path: string): Promise<string> {
  return readText(path, inputName(path), { ...atLine(1), place: "the text" }, {});
}

/** A command's one source: its argument, or else standard input. */
export async function singleSource(argument: string | undefined): Promise<string> {
  if (argument === undefined) {
    if (process.stdin.isTTY) refuseUsage("There is no source. Give a text, or a file with --input.");
    return readWhole("-");
  }
  if (/\.\w+$/.test(argument) && existsSync(argument)) {
    const ways = "For the file's text, give it on standard input; for its rows, use --input.";
    warn(`The source is the name ${JSON.stringify(argument)}, and not what that file holds. ${ways}`);
  }
  return argument;
}

/** A JSON object from labels to values like those of `example`. The library checks the values. */
export async function readByLabel<Value>(path: string, example: Record<string, Value>): Promise<Record<string, Value>> {
  const text = await readWhole(path);
  let cause: unknown;
  try {
    const value = JSON.parse(text);
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return value;
  } catch (error) {
    cause = error;
  }
  const message = `${inputName(path)} must hold one JSON object, such as ${JSON.stringify(example)}.`;
  throw new SteerbeamError("INVALID_OPTION", message, { cause });
}
