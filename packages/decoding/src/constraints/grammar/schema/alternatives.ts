// A schema's logic ($ref, allOf, anyOf, oneOf, not, if and dependencies), multiplied out into alternatives.
import { ANY_TEXT, intersection, isEmpty } from "../language.js";
import { GRAMMAR_LIMITS } from "../limits.js";
import type { SchemaDocument } from "./document.js";
import {
  ANY_KIND,
  COMPOSITE,
  dependenciesOf,
  isPrimitive,
  type Keywords,
  KIND,
  KINDS,
  listsOf,
  NUMBER,
  type Schema,
} from "./keywords.js";
import { type Alternative, boundsOf, countsOf, kindsOf, listedIn, requiredBy, schemasOfProperty } from "./merged.js";
import { Negation } from "./negation.js";

/** How many levels of required properties are searched for a contradiction. */
const PROOF_DEPTH = 3;

/** A constant array or object, as the schema that allows it alone. */
function schemaOfConstant(value: object): Keywords {
  if (Array.isArray(value)) {
    return { type: "array", prefixItems: value.map((item) => ({ const: item })), items: false, minItems: value.length };
  }
  const properties = Object.fromEntries(Object.entries(value).map(([name, each]) => [name, { const: each }]));
  return { type: "object", properties, required: Object.keys(value), additionalProperties: false };
}

/** Leaves out all that needs a schema's opposite, so its alternatives allow every value that the schema does. */
class Widened {
  readonly #known = new Map<Keywords, Alternative[] | undefined>();
  #depth = 0;

  constructor(protected readonly document: SchemaDocument) {}

  /** The ways to meet all of these. */
  of(schemas: readonly Schema[]): Alternative[] {
    return this.product(schemas.map((schema) => this.#expand(schema)));
  }

  /** Each is a list of alternatives, of which one must hold. */
  protected *factorsOf(schema: Keywords): Generator<Alternative[]> {
    if (schema.$ref !== undefined) yield this.of([this.document.targetOf(schema)]);
    if (schema.allOf) yield this.of(schema.allOf);
    if (schema.anyOf) yield this.anyOf(schema.anyOf);
    if (schema.oneOf) yield this.oneOf(schema.oneOf, schema);
    for (const values of listsOf(schema)) {
      const constants = values.filter((value) => !isPrimitive(value)) as object[];
      if (constants.length > 0)
        yield this.anyOf([{ [KINDS]: ANY_KIND & ~COMPOSITE }, ...constants.map(schemaOfConstant)]);
    }
  }

  protected anyOf(branches: readonly Schema[]): Alternative[] {
    return branches.flatMap((branch) => this.#expand(branch));
  }

  protected oneOf(branches: readonly Schema[], _owner: Keywords): Alternative[] {
    return this.anyOf(branches);
  }

  protected isPossible(parts: Alternative): boolean {
    return kindsOf(parts) !== 0;
  }

  product(factors: readonly Alternative[][]): Alternative[] {
    const { meter } = this.document;
    return factors.reduce<Alternative[]>(
      (sofar, factor) => {
        const joined = new Map<string, Alternative>();
        for (const one of sofar) {
          for (const other of factor) {
            meter.spend(4 * (one.length + other.length + 1));
            const parts = [...new Set([...one, ...other])];
            if (sofar.length * factor.length === 1 || this.isPossible(parts))
              joined.set(this.document.keyOf(parts), parts);
          }
        }
        if (joined.size > GRAMMAR_LIMITS.alternatives)
          meter.refuse("alternatives for one value", GRAMMAR_LIMITS.alternatives);
        return [...joined.values()];
      },
      [[]],
    );
  }

  #expand(schema: Schema): Alternative[] {
    if (typeof schema === "boolean") return schema ? [[]] : [];
    const { document } = this;
    if (!this.#known.has(schema)) {
      if (++this.#depth > GRAMMAR_LIMITS.depth) document.meter.refuse("levels of nesting", GRAMMAR_LIMITS.depth);
      document.check(schema);
      this.#known.set(schema, undefined);
      this.#known.set(schema, this.product([[[schema]], ...this.factorsOf(schema)]));
      this.#depth--;
    }
    return (
      this.#known.get(schema) ??
      document.refuse(schema, "$ref", "leads back to itself with no object or array between. Correct it.")
    );
  }
}

/** Its alternatives allow only values that the schema does. */
export class Alternatives extends Widened {
  readonly #widened = new Widened(this.document);
  readonly #negation = new Negation(this.document);

  protected override *factorsOf(schema: Keywords): Generator<Alternative[]> {
    yield* super.factorsOf(schema);
    if (schema.not !== undefined) yield this.anyOf(this.#negation.breachesOf(schema.not));
    if (schema.if !== undefined && (schema.then !== undefined || schema.else !== undefined)) {
      const otherwise = [this.#negation.not(schema.if), schema.else ?? true];
      yield [...this.of([schema.if, schema.then ?? true]), ...this.of(otherwise)];
    }
    for (const [name, then] of dependenciesOf(schema)) {
      yield [...this.of([{ properties: { [name]: false } }]), ...this.of([{ type: "object", required: [name] }, then])];
    }
  }

  /** Each branch, with the opposite of every other that it is not known to exclude. */
  protected override oneOf(branches: readonly Schema[], owner: Keywords): Alternative[] {
    const widened = branches.map((branch) => this.#widened.product([[[owner]], this.#widened.of([branch])]));
    // A long list of constants, each with a title, is common.
    const constants = widened.map(([only, ...others]) =>
      only && others.length === 0 && !(kindsOf(only) & COMPOSITE) ? listedIn(only) : undefined,
    );
    const overlap = (a: number, b: number) => {
      const [ones, others] = [constants[a], constants[b]];
      this.document.meter.spend(1 + (ones?.length ?? 0) * (others?.length ?? 0));
      if (ones && others) return ones.some((one) => others.includes(one));
      return widened[a]!.some((one) => widened[b]!.some((other) => this.isPossible([...one, ...other])));
    };
    return branches.flatMap((branch, at) => {
      const rivals = branches.filter((_, other) => other !== at && overlap(at, other));
      const excluded = rivals.map((rival) => this.of([this.#negation.not(rival)]));
      return this.product([[[owner]], this.of([branch]), ...excluded]);
    });
  }

  /** False only if no value meets them. */
  protected override isPossible(parts: Alternative, depth = PROOF_DEPTH): boolean {
    const { document } = this;
    document.meter.spend(4 + parts.reduce((sum, part) => sum + 2 + (part.enum?.length ?? 0), 0));
    const [kinds, listed] = [kindsOf(parts), listedIn(parts)];
    const fits = (of: Parameters<typeof countsOf>[1]) => countsOf(parts, of).least <= countsOf(parts, of).most;
    const hasValue = (name: string) =>
      this.#widened.of(schemasOfProperty(parts, name, document)).some((each) => this.isPossible(each, depth - 1));
    if (kinds & KIND.array && fits("Items")) return true;
    if (kinds & KIND.object && fits("Properties") && (depth === 0 || [...requiredBy(parts)].every(hasValue)))
      return true;
    if (listed) return listed.length > 0;
    if (kinds & (KIND.null | KIND.boolean)) return true;
    if (kinds & NUMBER) {
      const { low, high } = boundsOf(parts);
      if (low.exclusive || high.exclusive ? low.value < high.value : low.value <= high.value) return true;
    }
    if (!(kinds & KIND.string && fits("Length"))) return false;
    const patterns = parts.flatMap((part) => (part.pattern ? [document.matching(part.pattern, part, "pattern")] : []));
    return !isEmpty(patterns.reduce((a, b) => intersection(a, b, document.meter), ANY_TEXT));
  }
}
