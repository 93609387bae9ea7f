// Parquet's values as JSON can hold them, with no digit lost. hyparquet would round decimals and timestamps.
import type { SchemaElement, SchemaTree } from "hyparquet";

type Convert = (raw: never) => unknown;

const FRACTION_DIGITS: Readonly<Record<string, number>> = { MILLIS: 3, MICROS: 6, NANOS: 9 };

function decimalText(raw: number | bigint | Uint8Array, scale: number): string {
  const unscaled =
    typeof raw === "object"
      ? BigInt.asIntN(8 * raw.length, BigInt(`0x0${Buffer.from(raw).toString("hex")}`))
      : BigInt(raw);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, "0");
  return (unscaled < 0n ? "-" : "") + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

/** ISO 8601 with no zone. It has milliseconds, and as many more digits as the value needs. */
function timestampText(raw: number | bigint, digits: number): string {
  const perSecond = 10n ** BigInt(digits);
  const fraction = ((BigInt(raw) % perSecond) + perSecond) % perSecond;
  const date = new Date(1000 * Number((BigInt(raw) - fraction) / perSecond));
  // Databases use the extreme values for "forever", which no calendar date can show.
  if (Number.isNaN(date.getTime())) return String(raw);
  return `${date.toISOString().slice(0, -4)}${String(fraction)
    .padStart(digits, "0")
    .replace(/(?<=\d{3})(000)+$/, "")}`;
}

/** Old files have only a converted type, and new ones may have only a logical type. */
function converterOf({
  type,
  converted_type: old = "UTF8",
  logical_type: logical,
  scale,
}: SchemaElement): Convert | undefined {
  const [kind, oldUnit = ""] = logical ? [logical.type] : old.split("_");
  const digits = FRACTION_DIGITS[logical && "unit" in logical ? logical.unit : oldUnit]!;
  const zone = logical && "isAdjustedToUTC" in logical && !logical.isAdjustedToUTC ? "" : "Z";
  if (type === "INT96") return (raw) => `${timestampText(raw, 9)}Z`;
  if (kind === "DECIMAL") return (raw) => decimalText(raw, logical?.type === "DECIMAL" ? logical.scale : (scale ?? 0));
  if (kind === "DATE") return (days) => timestampText(BigInt(days) * 86_400_000n, 3).split("T")[0];
  if (kind === "TIME") return (raw) => timestampText(raw, digits).split("T")[1];
  return kind === "TIMESTAMP" ? (raw) => timestampText(raw, digits) + zone : undefined;
}

/** Takes the annotations that are converted here off a schema, so that hyparquet gives those columns raw. */
export function takeConverters(schema: SchemaElement[]): Map<SchemaElement, Convert> {
  const converters = new Map<SchemaElement, Convert>();
  for (const element of schema) {
    const convert = converterOf(element);
    if (convert)
      converters.set(Object.assign(element, { converted_type: undefined, logical_type: undefined }), convert);
  }
  return converters;
}

/** Calls `leaf` for each value that is neither a list, a struct nor a map, with its part of the schema. */
export function mapLeaves(
  value: unknown,
  node: SchemaTree | undefined,
  leaf: (value: unknown, element?: SchemaElement) => unknown,
): unknown {
  if (value === null || value === undefined) return null;
  const { converted_type: kind, repetition_type: repetition } = node?.element ?? {};
  // A list's members lie two levels under it.
  if (node?.children.length === 1 && (kind === "LIST" || repetition === "REPEATED")) {
    return mapLeaves(value, node.children[0], leaf);
  }
  if (typeof value !== "object" || value instanceof Uint8Array || value instanceof Date)
    return leaf(value, node?.element);
  if (Symbol.iterator in value) return Array.from(value as unknown[], (member) => mapLeaves(member, node, leaf));
  const nodeOf = (key: string) =>
    kind === "MAP" ? node?.children[0]?.children[1] : node?.children.find(({ element }) => element.name === key);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, mapLeaves(member, nodeOf(key), leaf)]));
}
