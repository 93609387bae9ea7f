// Schemas as the checks, the fuzzer and the benchmark use them: judged by Ajv, and matched byte by byte.
import { GRAMMAR } from "@steerbeam/core-native";
import { byteTrie, type Compiled, compileGrammar } from "@steerbeam/decoding/grammar";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import draft04 from "ajv-draft-04";
import formats from "ajv-formats";
import { z } from "zod";

export const SchemaRow = z.object({
  id: z.string(),
  schema: z.custom<object>(),
  tests: z.array(z.object({ valid: z.boolean(), data: z.unknown() })),
});

const BYTES = byteTrie();

export const compileForBytes = (schema: unknown, source = ""): Compiled =>
  compileGrammar({ subject: "schema", text: JSON.stringify(schema), source }, BYTES, () => true);

/** With the spacing that Steerbeam writes. */
export function spaced(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spaced).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([name, each]) => `${JSON.stringify(name)}: ${spaced(each)}`);
  return `{${members.join(", ")}}`;
}

/** How many of a text's bytes are allowed, or nothing if it is accepted. */
export function refusedAt({ matcher, entries }: Compiled, text: string): number | undefined {
  let state = matcher.start(entries.bare);
  const bytes = Buffer.from(text);
  for (const [at, byte] of bytes.entries()) {
    state = matcher.advance(state, byte);
    if (state === GRAMMAR.dead) return at;
  }
  return matcher.owed(state) === 0 ? undefined : bytes.length;
}

/** Many published patterns are valid only without the `u` flag. */
const regExp = Object.assign(
  (source: string) => {
    try {
      return new RegExp(source, "u");
    } catch {
      return new RegExp(source);
    }
  },
  { code: "RegExp" },
);

/** Ajv's validator, under the first draft that reads the schema. Nothing if none does. */
export function validatorOf(schema: unknown): ((value: unknown) => boolean) | undefined {
  const text = JSON.stringify(schema);
  const drafts = /"(prefixItems|dependentRequired|dependentSchemas)"/.test(text) ? [Ajv2020] : [Ajv, draft04.default];
  // Published schemas often give two parts one id, which Ajv refuses.
  const unnamed = JSON.parse(text, (key, value) =>
    /^\$?id$/.test(key) && typeof value === "string" ? undefined : value,
  );
  for (const each of [schema, unnamed]) {
    for (const Draft of drafts) {
      const ajv = new Draft({ strict: false, validateSchema: false, meta: false, logger: false, code: { regExp } });
      try {
        return formats.default(ajv).compile(each as object);
      } catch {}
    }
  }
  return undefined;
}
