// What the keywords of several schemas ask together. Their logic, such as `anyOf`, has been dealt with by now.
import { holds } from "../language.js";
import type { SchemaDocument } from "./document.js";
import {
  ANY_KIND,
  EXCEPT,
  isPrimitive,
  type Keywords,
  KINDS,
  kindOf,
  kindsNamedBy,
  listsOf,
  type Primitive,
  type Schema,
} from "./keywords.js";

/** One way to meet a schema: by meeting the plain keywords of each of these. */
export type Alternative = readonly Keywords[];

export interface Bound {
  readonly value: number;
  readonly exclusive: boolean;
}

export function kindsOf(parts: Alternative): number {
  let kinds = ANY_KIND;
  for (const part of parts) {
    kinds &= kindsNamedBy(part) & (part[KINDS] ?? ANY_KIND);
    for (const values of listsOf(part)) kinds &= values.reduce<number>((all, value) => all | kindOf(value), 0);
  }
  return kinds;
}

export const exceptionsOf = (parts: Alternative): Primitive[] => parts.flatMap((part) => part[EXCEPT] ?? []);

/** The primitive values that are in every list, if there is a list. */
export function listedIn(parts: Alternative): Primitive[] | undefined {
  const [first, ...others] = parts.flatMap(listsOf).map((values) => new Set(values));
  if (!first) return undefined;
  const [kinds, except] = [kindsOf(parts), new Set(exceptionsOf(parts))];
  const isAllowed = (value: Primitive) => kindOf(value) & kinds && !except.has(value);
  return [...first].filter(isPrimitive).filter((value) => isAllowed(value) && others.every((list) => list.has(value)));
}

export function countsOf(parts: Alternative, of: "Length" | "Items" | "Properties"): { least: number; most: number } {
  return {
    least: parts.reduce((least, part) => Math.max(least, part[`min${of}`] ?? 0), 0),
    most: parts.reduce((most, part) => Math.min(most, part[`max${of}`] ?? Infinity), Infinity),
  };
}

/** `sign` is 1 for a lower bound, and -1 for an upper one. */
function tightest(
  given: readonly (readonly [number | undefined, number | boolean | undefined])[],
  sign: number,
): Bound {
  let bound = { value: -sign * Infinity, exclusive: false };
  const offer = (value: unknown, exclusive: boolean) => {
    if (typeof value !== "number") return;
    if (sign * value > sign * bound.value || (value === bound.value && exclusive)) bound = { value, exclusive };
  };
  // In draft 4 the second keyword is a switch on the first.
  for (const [value, exclusive] of given) {
    offer(value, exclusive === true);
    offer(exclusive, true);
  }
  return bound;
}

export function boundsOf(parts: Alternative): { low: Bound; high: Bound } {
  const lows = parts.map((part) => [part.minimum, part.exclusiveMinimum] as const);
  const highs = parts.map((part) => [part.maximum, part.exclusiveMaximum] as const);
  return { low: tightest(lows, 1), high: tightest(highs, -1) };
}

export const requiredBy = (parts: Alternative): Set<string> => new Set(parts.flatMap((part) => part.required ?? []));

/** The schemas that the property of this name must meet. */
export function schemasOfProperty(parts: Alternative, name: string, document: SchemaDocument): Schema[] {
  return parts.flatMap((part) => {
    const { properties = {}, patternProperties = {}, additionalProperties = true } = part;
    const own = Object.hasOwn(properties, name) ? [properties[name]!] : [];
    for (const [pattern, schema] of Object.entries(patternProperties)) {
      document.meter.spend(name.length);
      if (holds(document.matching(pattern, part, "patternProperties"), name)) own.push(schema);
    }
    document.meter.spend(1);
    return own.length > 0 ? own : [additionalProperties];
  });
}
