// Random schemas and patterns. They draw on few names and values, so that their parts often overlap.
import type { Random } from "./random.ts";

const NAMES = ["a", "b", "ab", 'q"', "é"];
const NUMBERS = [-10, -1.5, -1, 0, 0.05, 1, 2, 2.5, 7, 99, 100, 1e15];
const TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"];
const FORMATS =
  "date time date-time duration email hostname ipv4 ipv6 uri uri-reference url uri-template uuid json-pointer " +
  "json-pointer-uri-fragment relative-json-pointer byte int32 iso-time iso-date-time";

export const LETTERS = [...'ab1 é日😀"\n'];
const PROPERTIES = ["\\p{L}", "\\P{Ll}", "[^\\p{So}a]"];
const ATOMS = [...LETTERS, ".", "\\d", "\\w", "\\s", "\\W", "[ab]", "[^a]", "[é-日]", ...PROPERTIES, "^", "$"];

export function randomPattern(random: Random, depth = 2): string {
  const element = () => {
    const atom = depth > 0 && random.oneIn(4) ? `(${randomPattern(random, depth - 1)})` : random.pick(ATOMS);
    return "^$".includes(atom) || random.oneIn(2) ? atom : atom + random.pick(["?", "*", "+", "{2}", "{0,2}", "+?"]);
  };
  return random.some(1, 3, () => random.some(1, 4, element).join("")).join("|");
}

export function randomValue(random: Random, depth = 2): unknown {
  if (depth === 0 || !random.oneIn(4))
    return random.pick(random.pick<unknown[]>([NAMES, NUMBERS, [null, true, false]]));
  const values = random.some(0, 2, () => randomValue(random, depth - 1));
  return random.oneIn(2) ? values : Object.fromEntries(values.map((value) => [random.pick(NAMES), value]));
}

export function randomSchema(random: Random, depth = 3, nested = false): unknown {
  if (depth === 0 || random.oneIn(12)) return random.pick([true, true, false, { type: random.pick(TYPES) }]);
  const [here, within] = [() => randomSchema(random, depth - 1, nested), () => randomSchema(random, depth - 1, true)];
  const count = () => random.below(4);
  const byName = <Value>(make: () => Value) =>
    Object.fromEntries(random.some(1, 3, () => [random.pick(NAMES), make()]));
  const names = () => [...new Set(random.some(1, 2, () => random.pick(NAMES)))];
  const makers: Record<string, () => unknown> = {
    type: () => (random.oneIn(3) ? [...new Set(random.some(1, 3, () => random.pick(TYPES)))] : random.pick(TYPES)),
    enum: () => random.some(1, 5, () => randomValue(random)),
    const: () => randomValue(random),
    pattern: () => randomPattern(random, 1),
    format: () => random.pick(FORMATS.split(" ")),
    multipleOf: () => 1 + random.below(12),
    properties: () => byName(within),
    patternProperties: () => ({ [randomPattern(random, 0)]: within() }),
    required: names,
    dependencies: () => byName(() => (random.oneIn(2) ? names() : here())),
    items: () => (random.oneIn(2) ? within() : random.some(1, 2, within)),
    ...(nested && { $ref: () => "#" }),
  };
  const share = (keywords: string, make: () => unknown) => {
    for (const keyword of keywords.split(" ")) makers[keyword] = make;
  };
  share("minimum maximum exclusiveMinimum exclusiveMaximum", () => random.pick(NUMBERS));
  share("minLength maxLength minItems maxItems minProperties maxProperties", count);
  share("additionalProperties additionalItems propertyNames", within);
  share("not if then else", here);
  share("allOf anyOf oneOf", () => random.some(1, 3, here));
  const keywords = [...(random.oneIn(2) ? ["type"] : []), ...random.some(1, 6, () => random.pick(Object.keys(makers)))];
  return Object.fromEntries(keywords.map((keyword) => [keyword, makers[keyword]!()]));
}
