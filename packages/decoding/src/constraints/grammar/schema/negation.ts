// The opposite of a schema, in keywords that can be enforced: a value breaks a schema if it breaks any one keyword.
// Where the values that break a keyword cannot be described, they are left out. So the result may be narrower than the
// true opposite, and is never wider.
import type { SchemaDocument } from "./document.js";
import {
  ANY_KIND,
  dependenciesOf,
  EXCEPT,
  isPrimitive,
  itemsOf,
  type Keywords,
  KINDS,
  kindOf,
  kindsNamedBy,
  listsOf,
  type Schema,
  UNLIKE,
} from "./keywords.js";
import { boundsOf } from "./merged.js";

const UNDECIDED = (
  "additionalProperties patternProperties propertyNames unevaluatedProperties additionalItems items contains " +
  "unevaluatedItems uniqueItems format multipleOf"
).split(" ");

const COUNTS = [
  ["string", "minLength", "maxLength"],
  ["array", "minItems", "maxItems"],
  ["object", "minProperties", "maxProperties"],
] as const;

export class Negation {
  readonly #opposites = new Map<Keywords, Keywords>();

  constructor(private readonly document: SchemaDocument) {}

  /** The same object each time, so that a schema that refers to itself has an opposite that does. */
  not(schema: Schema): Schema {
    if (typeof schema === "boolean") return !schema;
    if (!this.#opposites.has(schema)) this.#opposites.set(schema, this.document.derived({ not: schema }, schema));
    return this.#opposites.get(schema)!;
  }

  /** The ways to break a schema. */
  breachesOf(schema: Schema): Schema[] {
    if (typeof schema === "boolean") return [!schema];
    this.document.check(schema);
    for (const keyword of UNDECIDED) if (keyword in schema) this.document.doubt(schema, keyword);
    return [...this.#ofLogic(schema), ...this.#ofValues(schema), ...this.#ofParts(schema)];
  }

  *#ofLogic(schema: Keywords): Generator<Schema> {
    const not = (each: Schema) => this.not(each);
    const { allOf = [], anyOf, oneOf } = schema;
    if (schema.$ref !== undefined) yield not(this.document.targetOf(schema));
    yield* allOf.map(not);
    for (const branches of [anyOf, oneOf]) if (branches) yield { allOf: branches.map(not) };
    for (const [at, branch] of oneOf?.entries() ?? []) yield { allOf: [branch], anyOf: oneOf!.slice(at + 1) };
    if (schema.not !== undefined) yield schema.not;
    if (schema.if === undefined) return;
    yield { allOf: [schema.if, not(schema.then ?? true)] };
    yield { allOf: [not(schema.if), not(schema.else ?? true)] };
  }

  *#ofValues(schema: Keywords): Generator<Schema> {
    yield { [KINDS]: ANY_KIND & ~kindsNamedBy(schema) };
    for (const values of listsOf(schema)) {
      const kinds = values.reduce<number>((left, each) => (isPrimitive(each) ? left : left & ~kindOf(each)), ANY_KIND);
      if (kinds !== ANY_KIND) this.document.doubt(schema, schema.enum ? "enum" : "const");
      yield { [KINDS]: kinds, [EXCEPT]: values.filter(isPrimitive) };
    }
    const { low, high } = boundsOf([schema]);
    if (low.value > -Infinity) yield { type: "number", maximum: low.value, exclusiveMaximum: !low.exclusive };
    if (high.value < Infinity) yield { type: "number", minimum: high.value, exclusiveMinimum: !high.exclusive };
    if (schema.pattern !== undefined) yield { type: "string", [UNLIKE]: schema };
    for (const [type, least, most] of COUNTS) {
      if (schema[least]) yield { type, [most]: schema[least] - 1 };
      if (schema[most] !== undefined) yield { type, [least]: schema[most] + 1 };
    }
  }

  *#ofParts(schema: Keywords): Generator<Schema> {
    const type = "object";
    for (const name of schema.required ?? []) yield { type, properties: { [name]: false } };
    for (const [name, value] of Object.entries(schema.properties ?? {})) {
      yield { type, required: [name], properties: { [name]: this.not(value) } };
    }
    for (const [name, then] of dependenciesOf(schema)) yield { type, required: [name], not: then };
    const [first, rest] = itemsOf(schema);
    for (const [at, item] of [...first, rest].entries()) {
      this.document.meter.spend(at);
      const before = Array<Schema>(at).fill(true);
      if (item !== true) yield { type: "array", minItems: at + 1, prefixItems: [...before, this.not(item)] };
    }
  }
}
