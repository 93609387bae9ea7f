// Schemas and patterns, through the compiler and the matcher. Ajv and RegExp judge what comes out. Run it with --sanitize.
import assert from "node:assert/strict";
import { SteerbeamError } from "@steerbeam/core-native";
import { byteTrie, type Compiled, compileGrammar } from "@steerbeam/decoding/grammar";
import { compileForBytes, refusedAt, validatorOf } from "../../support/grammars.ts";
import type { Fuzzer } from "../fuzzer.ts";
import { judged } from "../judge.ts";
import { mutateJson, mutateText } from "../mutate.ts";
import type { Random } from "../random.ts";
import { LETTERS, randomPattern, randomSchema } from "../schemas.ts";

export const isRejection = (error: unknown) => error instanceof SteerbeamError;

const BYTES = Array.from({ length: 256 }, (_, byte) => byte);
const LIKELY = new Set(Buffer.from('ab1 é",]}'));
const trie = byteTrie();

/** A text that takes random bytes of each mask, under a random limit that is enough. */
function randomText(random: Random, { matcher, entries }: Compiled): string {
  let state = matcher.start(entries.bare);
  const bytes: number[] = [];
  for (let room = matcher.owed(state) + random.pick([0, 3, 20, 60]); room > 0; room--) {
    const mask = matcher.mask(state, room);
    const allowed = BYTES.filter((byte) => (mask[byte >> 5]! >> (byte & 31)) & 1);
    if (matcher.owed(state) === 0 && (allowed.length === 0 || random.oneIn(9))) break;
    const likely = allowed.filter((byte) => LIKELY.has(byte));
    bytes.push(random.pick(likely.length > 0 && random.oneIn(2) ? likely : allowed));
    state = matcher.advance(state, bytes.at(-1)!);
  }
  assert.equal(matcher.owed(state), 0);
  return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(Uint8Array.from(bytes));
}

const compilePattern = (text: string, flags: string) =>
  compileGrammar({ subject: "pattern", text, flags }, trie, () => true);

export const targets: Fuzzer["targets"] = {
  schema(random) {
    const schema = randomSchema(random);
    const [compiled, validate] = [compileForBytes(schema), validatorOf(schema)!];
    const texts = random.some(12, 12, () => randomText(random, compiled));
    judged(() => {
      for (const text of texts) assert.ok(validate(JSON.parse(text)), `${text} does not fit ${JSON.stringify(schema)}`);
    });
  },

  "mutated-schema"(random) {
    const compiled = compileForBytes(mutateJson(random, randomSchema(random)) ?? null, random.text());
    JSON.parse(randomText(random, compiled));
  },

  pattern(random) {
    const look = random.oneIn(4) ? `(?${random.pick(["=", "!"])}${randomPattern(random, 0)})` : "";
    const [source, flags] = [`${look}(?:${randomPattern(random)})`, random.pick(["u", "u", "iu", "su", "v"])];
    const [compiled, twin] = [compilePattern(source, flags), new RegExp(`^${source}$`, flags)];
    const tried = random.some(40, 40, () => random.some(0, 5, () => random.pick([...LETTERS, "A", "É"])).join(""));
    const written = random.some(5, 5, () => randomText(random, compiled));
    const verdicts = new Map([...tried, ...written].map((text) => [text, refusedAt(compiled, text) === undefined]));
    judged(() => {
      for (const [text, fits] of verdicts) assert.equal(fits, twin.test(text), `${twin} on ${JSON.stringify(text)}`);
    });
  },

  "mutated-pattern": (random) => randomText(random, compilePattern(mutateText(random, randomPattern(random)), "")),
};
