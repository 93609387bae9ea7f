// What a schema allows, what is refused, and how quickly. The fuzzer `grammars` has the random schemas.
import { expect, test } from "vitest";
import { compileForBytes, refusedAt, spaced, validatorOf } from "../../../../tools/support/grammars.ts";
import { byteTrie, compileGrammar } from "../../src/constraints/grammar/compile.js";

const accepts = (compiled, value) => refusedAt(compiled, spaced(value)) === undefined;
const object = (properties, more) => ({ type: "object", properties, ...more });
const [string, integer] = [{ type: "string" }, { type: "integer" }];

const SCALARS = [
  null,
  true,
  false,
  "",
  "a",
  "ab",
  "abc",
  "é😀",
  'a"\n',
  "1",
  -100,
  -3,
  -2.5,
  -1,
  -0.001,
  0,
  0.001,
  0.5,
  1,
];
const NUMBERS = [1.5, 2, 3, 6, 9, 10, 12, 99, 99.99, 100, 100.01, 101, 2 ** 31, 1e15];
const ARRAYS = [[], [1], ["a"], [1, 2], [1, "a"], ["a", 1], [1, "a", null], [1, 2, 3], [[]], [[[1]], 2]];
const OBJECTS = [{}, { a: 1 }, { a: "x" }, { b: 1 }, { b: "x" }, { a: 1, b: 1 }, { a: 1, b: "x" }, { a: "x", b: 1 }];

test.each([
  true,
  { type: ["string", "null"] },
  { type: "string", nullable: true, minLength: 2, maxLength: 2 },
  { pattern: "b|\\n" },
  { pattern: "^[\\w-.]\\_?b]?$" },
  { pattern: "^(?!a$)[a-z]+$" },
  { enum: [1, "a", null, [1, 2], { a: 1 }, 2.5], minimum: 2 },
  { const: 'a"\n' },
  { type: "number", minimum: -2.5, exclusiveMaximum: 100 },
  { type: "number", exclusiveMinimum: 0, maximum: 99.99 },
  { type: "number", minimum: 1, exclusiveMinimum: true },
  { type: "integer", minimum: -2.5, maximum: 100.5, multipleOf: 3 },
  { type: "integer", format: "int32" },
  { items: integer, minItems: 1, maxItems: 2 },
  { type: "array", items: [integer, string], additionalItems: false },
  { type: "array", prefixItems: [integer], items: { type: ["string", "null"] }, minItems: 2 },
  { anyOf: [integer, { type: "array", items: { $ref: "#" } }] },
  { $ref: "#/$defs/a~1b", $defs: { "a/b": { $ref: "#named" }, other: { $id: "#named", maxLength: 1 } } },
  object({ a: integer, b: string }, { required: ["b"], additionalProperties: false }),
  object({ a: true, b: true }, { minProperties: 1, maxProperties: 1 }),
  object({ a: string }, { additionalProperties: integer }),
  { patternProperties: { "^a": integer }, additionalProperties: string },
  { propertyNames: { enum: ["b"] } },
  object({ a: true, b: true }, { dependencies: { b: ["a"] } }),
  object({ a: true, b: true }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
  object({ a: true, b: true }, { if: { properties: { a: integer } }, else: { required: ["b"] } }),
  { allOf: [object({ a: integer }), object({ b: integer }, { required: ["b"] })] },
  { oneOf: [{ type: "number", maximum: 10 }, { type: "integer", minimum: 2 }, string] },
  { not: { enum: [1, "a", null, 100] } },
  { type: "string", not: { pattern: "b" } },
])("%j allows what Ajv does", (schema) => {
  const [compiled, validate] = [compileForBytes(schema), validatorOf(schema)];
  const values = [...SCALARS, ...NUMBERS, ...ARRAYS, ...OBJECTS];
  expect(values.filter((value) => accepts(compiled, value))).toEqual(values.filter((value) => validate(value)));
});

test.each([
  ["date", ["2024-02-29", "2000-02-29", "1999-12-31"], ["2023-02-29", "1900-02-29", "2024-04-31", "2024-1-1"]],
  ["date-time", ["2024-05-06T23:59:59.5+02:00"], ["2024-05-06T24:00:00Z", "2024-05-06T10:00:00"]],
  ["email", ["a.b+c@d-e.org"], ["a..b@c.org", "a@b", "a@-b.org"]],
  ["ipv6", ["::", "2001:db8::1", "1:2:3:4:5:6:7:8"], ["1::2::3", "1:2:3:4::5:6:7:8"]],
  ["uri", ["https://a.org:80/b%20c?d=e#f", "urn:isbn:1"], ["/relative", "https://a.org/b c"]],
  ["colour", ["anything"], []],
])("the format %s", (format, valid, invalid) => {
  const compiled = compileForBytes({ type: "string", format });
  expect([...valid, ...invalid].filter((text) => accepts(compiled, text))).toEqual(valid);
});

test("names that a schema does not list are written only where it invites them", () => {
  const extra = { a: 1, other: 2 };
  expect(accepts(compileForBytes(object({ a: integer })), extra)).toBe(false);
  expect(accepts(compileForBytes(object({ a: integer }, { additionalProperties: true })), extra)).toBe(true);
  expect(accepts(compileForBytes({ type: "object" }), extra)).toBe(true);
});

test("a needless escape leaves the rest of a pattern as it is", () => {
  const compiled = compileForBytes({ type: "string", pattern: "^[\\p{L}\\'\\- ]{3}$" });
  expect(["é'-", "p{L"].map((text) => accepts(compiled, text))).toEqual([true, false]);
});

test("a number from the source is one of its own, and a source with no span is not the schema's fault", () => {
  const compiled = compileForBytes({ type: "number", "x-from-source": true }, "From 12 to 3.5, in 1999.");
  expect([12, 3.5, 1999, 1, 3, 99].filter((value) => accepts(compiled, value))).toEqual([12, 3.5, 1999]);
  expect(() => compileForBytes({ type: "integer", "x-from-source": true }, "none")).toThrow("The source has no span");
});

test.each([
  ["Invoice 42: $1,234.50.", ["42", "1234.50"], ["1", "234.50", "50"]],
  ["take .5 mg (see Fig.2)", ["0.5", "2"], ["5", "0.2"]],
  ["it fell to −5, or -7", ["-5", "-7", "7"], ["5"]],
  ["pages 10-20, on 2024-03-15", ["10", "20", "2024", "3", "15"], ["-20", "-3", "-15"]],
  ["12,5 kg in 4 A380s of 1e3 or 9kg", ["4", "1e3", "9"], ["12", "5", "125", "380", "1", "3"]],
  ["owes −$50.25, then -£3 and $40.00", ["-50.25", "-3", "3", "40.00", "40"], ["50.25", "4"]],
  ["CHF 1'250.50, 12\u202f500 € or Rs. 1,20,000", ["1250.50", "12500", "120000"], ["1", "12", "500", "20"]],
  ["sold 12 500 boxes", ["12500", "12", "500"], ["1250"]],
])("from %j a number may be %j, and not %j", (source, right, wrong) => {
  const compiled = compileForBytes({ type: "number", "x-from-source": true }, source);
  expect([...right, ...wrong].filter((text) => refusedAt(compiled, text) === undefined)).toEqual(right);
});

test("a span keeps the point that begins a number", () => {
  const compiled = compileForBytes({ type: "string", "x-from-source": true }, "Take .5 mg.2 a day");
  expect([".5 mg", "5 mg", "2 a day"].filter((text) => accepts(compiled, text))).toEqual([".5 mg", "2 a day"]);
});

test("a span begins and ends with whole words and numbers", () => {
  const source = 'Ines said: "it cost 4,500 €".\nThe end';
  const span = (more) => compileForBytes({ type: "string", "x-from-source": true, ...more }, source);
  const texts = [
    "Ines",
    'said: "it',
    "4,500 €",
    ".\nThe end",
    "Ine",
    "nes",
    "500",
    "4",
    " said",
    "Ines ",
    "",
    "Ines it",
  ];
  expect(texts.filter((text) => accepts(span(), text))).toEqual(texts.slice(0, 4));
  expect(texts.filter((text) => accepts(span({ pattern: "\\d" }), text))).toEqual(["4,500 €"]);
  expect(texts.filter((text) => accepts(span({ minLength: 5, maxLength: 7 }), text))).toEqual(["4,500 €"]);
});

test.each([
  [object({ "a/b": { type: "array", uniqueItems: true } }), '"uniqueItems" at "#/properties/a~1b" cannot be enforced'],
  [{ items: { contains: integer } }, '"contains" at "#/items"'],
  [{ anyOf: [string, { unevaluatedProperties: false }] }, '"unevaluatedProperties" at "#/anyOf/1"'],
  [{ $dynamicRef: "#a" }, '"$dynamicRef" at "#"'],
  [{ format: "regex" }, '"format" at "#"'],
  [{ multipleOf: 0.01 }, '"multipleOf" at "#"'],
  [{ type: "object", minProperties: 2 }, '"minProperties" at "#"'],
  [{ pattern: "(a)\\1" }, '"pattern" at "#" has a back-reference'],
  [{ pattern: "(" }, "is not a regular expression"],
  [{ type: "string", not: { format: "date" } }, '"format" at "#/not" cannot be decided'],
  [{ $ref: "https://example.com/a.json" }, "no file or URL is fetched"],
  [{ $ref: "other.json#/a" }, "no file or URL is fetched"],
  [{ $ref: "#/constructor" }, "which is no schema in it"],
  [{ anyOf: [{ $ref: "#" }] }, "leads back to itself"],
  [{ pattern: "\\A\\d{,3}" }, "is not a regular expression"],
  [{ name: "reply", strict: true, schema: integer }, "no keyword of JSON Schema"],
  [{ type: "array", "x-from-source": true }, "is for a string or a number"],
  [{ const: 2 ** 60 }, "too large to be read exactly"],
  [{ type: "integer", format: "int64", minimum: 1e19 }, "No value fits"],
  [object({ a: true }, { additionalProperties: false, minProperties: 2 ** 32 }), "No value fits"],
  [{ type: "text" }, '"type" at "#" must be one or more of'],
  [object({ a: { required: true } }), '"required" at "#/properties/a" must be a list of names'],
  [{ type: "string", minLength: 3, maxLength: 2 }, "No value fits"],
  [object({ a: { $ref: "#" } }, { required: ["a"] }), "No value fits"],
])("%j is refused", (schema, message) => {
  expect(() => compileForBytes(schema)).toThrow(
    expect.objectContaining({ code: "UNSUPPORTED_SCHEMA", message: expect.stringContaining(message) }),
  );
});

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const nested = (depth, wrap) => many(depth, () => wrap).reduce((inner, each) => each(inner), integer);

const TOO_LARGE = {
  size: { description: "x".repeat(600_000) },
  depth: nested(300, (items) => ({ items })),
  references: { $ref: "#/$defs/0", $defs: { ...many(5000, (at) => ({ $ref: `#/$defs/${at + 1}` })) } },
  length: { type: "string", minLength: 1e9 },
  items: { type: "array", minItems: 1e9 },
  output: nested(9, (items) => ({ type: "array", items, minItems: 9 })),
  states: { pattern: "a.{40}$" },
  repeats: { pattern: "((a{999}){999}){999}" },
  alternatives: { allOf: many(40, (at) => ({ anyOf: [{ required: [`a${at}`] }, { required: [`b${at}`] }] })) },
  rivals: { oneOf: many(3000, (at) => object({ a: { const: at } }, { required: ["a"] })) },
  names: { patternProperties: Object.fromEntries(many(30, (at) => [`${at}x`, integer])) },
  counts: object({ ...many(3000, () => true) }, { minProperties: 2000 }),
};

test.each(Object.entries(TOO_LARGE))("a schema with too much %s meets a limit", (_, schema) => {
  expect(() => compileForBytes(schema)).toThrow(/past the limit of [\d,]+ /);
});

test.each(
  [
    ["a\\b", "", "a word boundary"],
    ["a(?=b)b", "", "a look-ahead past its start"],
    ["(?<=a)b", "", "a look-behind"],
    ["a", "m", "the flag m"],
    ["[]", "", "matches no text"],
    ["(".repeat(20_000) + ")".repeat(20_000), "", "groups"],
    [`[${"\\w--".repeat(20_000)}a]`, "v", "nested classes"],
    ["(){1000000000}", "", "past the limit"],
  ].map((each) => each.reverse()),
)("a pattern with %s is refused", (message, flags, text) => {
  expect(() => compileGrammar({ subject: "pattern", text, flags }, byteTrie(), () => true)).toThrow(
    expect.objectContaining({ code: "UNSUPPORTED_PATTERN", message: expect.stringContaining(message) }),
  );
});
