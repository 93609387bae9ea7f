// The keywords of JSON Schema, from draft 4 to 2020-12, that restrict a value. Any other is an annotation.
import { z } from "zod";

/** Kinds of value, as bits. */
export const KIND = { null: 1, boolean: 2, integer: 4, fraction: 8, string: 16, array: 32, object: 64 };
export const NUMBER = KIND.integer | KIND.fraction;
export const COMPOSITE = KIND.array | KIND.object;
export const ANY_KIND = 127;

export type Primitive = string | number | boolean | null;

export const isPrimitive = (value: unknown): value is Primitive => typeof value !== "object" || value === null;

export function kindOf(value: unknown): number {
  if (typeof value === "number") return Number.isInteger(value) ? KIND.integer : KIND.fraction;
  if (value === null || Array.isArray(value)) return value ? KIND.array : KIND.null;
  return KIND[typeof value as "boolean" | "string" | "object"];
}

/** What only the compiler says, of the opposite of a schema. No JSON can spell these keys. */
export const KINDS = Symbol("kinds");
export const EXCEPT = Symbol("except");
export const UNLIKE = Symbol("unlike");

export type Schema = boolean | Keywords;
type Schemas = Readonly<Record<string, Schema>>;

export interface Keywords {
  readonly $ref?: string;
  readonly allOf?: readonly Schema[];
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly not?: Schema;
  readonly if?: Schema;
  readonly then?: Schema;
  readonly else?: Schema;
  readonly type?: string | readonly string[];
  readonly nullable?: boolean;
  readonly enum?: readonly unknown[];
  readonly const?: unknown;

  readonly minimum?: number;
  readonly maximum?: number;
  readonly exclusiveMinimum?: number | boolean;
  readonly exclusiveMaximum?: number | boolean;
  readonly multipleOf?: number;

  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly format?: string;
  readonly "x-from-source"?: boolean;

  readonly prefixItems?: readonly Schema[];
  readonly items?: Schema | readonly Schema[];
  readonly additionalItems?: Schema;
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly uniqueItems?: boolean;
  readonly contains?: Schema;
  readonly unevaluatedItems?: Schema;

  readonly properties?: Schemas;
  readonly patternProperties?: Schemas;
  readonly additionalProperties?: Schema;
  readonly propertyNames?: Schema;
  readonly required?: readonly string[];
  readonly minProperties?: number;
  readonly maxProperties?: number;
  readonly dependencies?: Readonly<Record<string, Schema | readonly string[]>>;
  readonly dependentRequired?: Readonly<Record<string, readonly string[]>>;
  readonly dependentSchemas?: Schemas;
  readonly unevaluatedProperties?: Schema;

  readonly [KINDS]?: number;
  readonly [EXCEPT]?: readonly Primitive[];
  /** The schema whose `pattern` a string must not match. */
  readonly [UNLIKE]?: Keywords;
}

const TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"];
export const isSchema = (value: unknown): value is Schema =>
  typeof value === "boolean" || kindOf(value) === KIND.object;

const schema = z.custom(isSchema);
const [list, names] = [z.array(schema), z.array(z.string())];

/** Each row has some keywords, their check, and what that asks for. */
const FORMS: [keywords: string, check: z.ZodType, wanted: string][] = [
  ["$ref pattern format", z.string(), "a string"],
  ["allOf anyOf oneOf prefixItems", list, "a list of schemas"],
  ["not if then else additionalItems contains unevaluatedItems", schema, "a schema"],
  ["additionalProperties propertyNames unevaluatedProperties", schema, "a schema"],
  ["items", z.union([schema, list]), "a schema, or a list of them"],
  ["type", z.union([z.enum(TYPES), z.array(z.enum(TYPES))]), `one or more of ${TYPES.join(", ")}`],
  ["nullable uniqueItems x-from-source", z.boolean(), "true or false"],
  ["enum", z.array(z.unknown()), "a list"],
  ["minimum maximum", z.number(), "a number"],
  ["exclusiveMinimum exclusiveMaximum", z.union([z.number(), z.boolean()]), "a number"],
  ["multipleOf", z.number().positive(), "a number above 0"],
  [
    "minLength maxLength minItems maxItems minProperties maxProperties",
    z.number().min(0).refine(Number.isInteger),
    "a count",
  ],
  ["properties patternProperties dependentSchemas", z.record(z.string(), schema), "an object of schemas"],
  ["required", names, "a list of names"],
  ["dependentRequired", z.record(z.string(), names), "an object of lists of names"],
  ["dependencies", z.record(z.string(), z.union([schema, names])), "an object of schemas or of lists of names"],
];

export const FORM_OF = new Map(
  FORMS.flatMap(([keywords, check, wanted]) => keywords.split(" ").map((name) => [name, { check, wanted }] as const)),
);

/** Those that restrict any kind of value, and are not enforced. The last few are from draft 3, or Ajv's own. */
export const NEVER_ENFORCED = new Set(
  "$dynamicRef $recursiveRef extends disallow divisibleBy formatMinimum formatMaximum formatExclusiveMinimum formatExclusiveMaximum".split(
    " ",
  ),
);

/** Those that `type` allows. */
export function kindsNamedBy({ type, nullable }: Keywords): number {
  if (type === undefined) return ANY_KIND;
  const kindNamed = (name: string) => (name === "number" ? NUMBER : KIND[name as keyof typeof KIND]);
  return [type].flat().reduce((kinds, name) => kinds | kindNamed(name), nullable ? KIND.null : 0);
}

/** The lists that a value must be in. */
export function listsOf(schema: Keywords): (readonly unknown[])[] {
  return [...(schema.enum ? [schema.enum] : []), ...("const" in schema ? [[schema.const]] : [])];
}

/** For each name, what must hold of an object that has it. */
export function dependenciesOf({ dependencies, dependentRequired, dependentSchemas }: Keywords): [string, Schema][] {
  return [dependencies, dependentRequired, dependentSchemas]
    .flatMap((each) => Object.entries<Schema | readonly string[]>(each ?? {}))
    .map(([name, then]) => [name, Array.isArray(then) ? { required: then } : (then as Schema)]);
}

/** The schemas of an array's first items, and that of the rest. */
export function itemsOf({ prefixItems, items, additionalItems }: Keywords): [readonly Schema[], Schema] {
  return Array.isArray(items) ? [items, additionalItems ?? true] : [prefixItems ?? [], (items as Schema) ?? true];
}
