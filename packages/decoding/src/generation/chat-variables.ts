// Variables for a chat template.
import { z } from "zod";

const RESERVED = ["messages", "add_generation_prompt"];

function areVariables(value: unknown): boolean {
  try {
    const variables = z.record(z.string(), z.unknown()).parse(value);
    return JSON.stringify(variables).startsWith("{") && RESERVED.every((name) => variables[name] === undefined);
  } catch {
    return false;
  }
}

/** Gives a copy, as JSON would have it. */
export const CHAT_VARIABLES = z
  .custom(areVariables, `an object of JSON data that sets neither ${RESERVED.join(" nor ")}`)
  .transform((value): unknown => JSON.parse(JSON.stringify(value)));
