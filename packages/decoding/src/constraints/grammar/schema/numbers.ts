// The ways to write the numbers that some keywords allow.
import assert from "node:assert";
import type { CharSet } from "refa";
import { explore, intersection, type Language, type Move, NO_CHARACTER, only } from "../language.js";
import { Meter } from "../limits.js";
import { matching } from "../regex.js";
import type { SchemaDocument } from "./document.js";
import { KIND, kindOf, NUMBER } from "./keywords.js";
import { type Alternative, type Bound, boundsOf, exceptionsOf, kindsOf } from "./merged.js";

/** The most digits before the point, and after it. A model cannot write a number without end. */
const DIGITS = 21;
/** Numbers are counted in units of the last of those. */
const ONE = 10n ** BigInt(DIGITS);
const LARGEST = ONE * ONE - 1n;
const LARGEST_MULTIPLE = 1000;

const [MINUS, POINT] = [only(0x2d), only(0x2e)];
const digitsFrom = (first: number, last: number): CharSet => NO_CHARACTER.union([{ min: 48 + first, max: 48 + last }]);

function lazily(source: string): () => Language {
  let language: Language | undefined;
  return () => {
    language ??= matching({ source, flags: "", whole: true }, new Meter("schema"), assert.fail);
    return language;
  };
}

const INTEGER = `(?:0|-?[1-9]\\d{0,${DIGITS - 1}})`;
const anyInteger = lazily(INTEGER);
const anyNumber = lazily(`(?:${INTEGER}|-0)(?:\\.\\d{1,${DIGITS}})?(?:[eE][+-]?\\d{1,2})?`);
/** With so few digits, none is rounded to a whole number when it is read. */
const anyFraction = lazily("-?\\d{1,8}\\.\\d{0,6}[1-9]");

/** The least number above `value` that a JSON reader tells from it. */
function nextAbove(value: number): number {
  if (value === 0) return Number.MIN_VALUE;
  const bits = new BigInt64Array(Float64Array.of(value).buffer);
  bits[0]! += value > 0 ? 1n : -1n;
  return new Float64Array(bits.buffer)[0]!;
}

/** The fewest units that meet a lower bound. */
function unitsFrom({ value, exclusive }: Bound): bigint {
  const least = exclusive ? nextAbove(value) : value;
  if (!Number.isFinite(least)) return least < 0 ? -LARGEST : LARGEST + 1n;
  const [, whole, fraction = "", exponent] = /^(-?\d)\.?(\d*)e(.*)$/.exec(least.toExponential())!;
  const [digits, shift] = [BigInt(whole! + fraction), BigInt(Number(exponent) - fraction.length + DIGITS)];
  if (shift >= 0n) return digits * 10n ** shift;
  return digits / 10n ** -shift + (digits % 10n ** -shift > 0n ? 1n : 0n);
}

const unitsTo = ({ value, exclusive }: Bound): bigint => -unitsFrom({ value: -value, exclusive });
const [min, max] = [(a: bigint, b: bigint) => (a < b ? a : b), (a: bigint, b: bigint) => (a > b ? a : b)];

/** What the digits that are still to come must add up to. `unit` is what the next one counts for. */
interface Rest {
  readonly at: "start" | "first" | "digit" | "point" | "fraction";
  readonly unit: bigint;
  readonly low: bigint;
  readonly high: bigint;
}

/** A first digit may begin numbers of several lengths, so the language is not deterministic. */
function between(low: bigint, high: bigint, whole: boolean, meter: Meter): Language {
  const visit = (rest: Rest, idOf: (next: Rest) => number) => {
    const moves: Move[] = [];
    const addDigits = ({ unit, low: least, high: most }: Rest, lowest: number) => {
      const at = unit === ONE ? "point" : unit > ONE ? "digit" : "fraction";
      for (let digit = lowest, first = digit; digit <= 9; digit++) {
        const after = (each: number) => [
          max(0n, least - BigInt(each) * unit),
          min(unit - 1n, most - BigInt(each) * unit),
        ];
        const [from, to] = after(digit) as [bigint, bigint];
        if (digit < 9 && after(digit + 1).every((end, side) => end === (side ? to : from))) continue;
        if (from <= to)
          moves.push({ set: digitsFrom(first, digit), to: idOf({ at, unit: unit / 10n, low: from, high: to }) });
        first = digit + 1;
      }
    };
    if (rest.at === "start" && low < 0n) {
      moves.push({ set: MINUS, to: idOf({ at: "first", unit: 0n, low: max(1n, -high), high: min(LARGEST, -low) }) });
    }
    if (rest.at === "start" || rest.at === "first") {
      for (let unit = ONE; unit <= max(ONE, rest.high); unit *= 10n) addDigits({ ...rest, unit }, unit === ONE ? 0 : 1);
    } else if (rest.at !== "point") {
      if (rest.unit > 0n) addDigits(rest, 0);
    } else if (!whole) moves.push({ set: POINT, to: idOf({ ...rest, at: "digit" }) });
    return { final: (rest.at === "point" || rest.at === "fraction") && rest.low === 0n, moves };
  };
  const start: Rest = { at: "start", unit: 0n, low: max(0n, low), high: min(LARGEST, high) };
  return explore(start, (rest) => Object.values(rest).join(), visit, meter);
}

function multiplesOf(factor: number, meter: Meter): Language {
  const visit = (remainder: number, idOf: (next: number) => number) => ({
    final: remainder === 0,
    moves: [
      { set: MINUS, to: idOf(remainder) },
      ...Array.from({ length: 10 }, (_, digit) => ({
        set: only(48 + digit),
        to: idOf((10 * remainder + digit) % factor),
      })),
    ],
  });
  return explore(0, (remainder) => remainder, visit, meter);
}

/** Validators disagree on fractions: in floating point, 0.07 is no multiple of 0.01. */
function factorsOf(parts: Alternative, document: SchemaDocument): number[] {
  return parts.flatMap((part) => {
    const { multipleOf: factor } = part;
    if (factor === undefined || (Number.isInteger(factor) && factor <= LARGEST_MULTIPLE)) return factor ?? [];
    const problem = `is enforced only for whole numbers up to ${LARGEST_MULTIPLE}. Count in another unit, or remove it.`;
    return document.refuse(part, "multipleOf", problem);
  });
}

const INT32 = { type: "integer", minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };
const INT64 = { type: "integer", exclusiveMinimum: -(2 ** 63), exclusiveMaximum: 2 ** 63 };
const EXACT = { type: "integer", minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };

export class Numbers {
  readonly #kinds: number;
  readonly #bounds: { low: Bound; high: Bound };
  readonly #factors: readonly number[];
  readonly #except: readonly number[];

  constructor(
    given: Alternative,
    private readonly document: SchemaDocument,
  ) {
    this.#factors = factorsOf(given, document);
    const parts = [
      ...given,
      ...given.flatMap(({ format }) => (format === "int32" ? INT32 : format === "int64" ? INT64 : [])),
      ...(this.#factors.length > 0 ? [EXACT] : []),
    ];
    this.#kinds = kindsOf(parts) & NUMBER;
    this.#bounds = boundsOf(parts);
    this.#except = exceptionsOf(parts).filter((value) => typeof value === "number");
  }

  /** Equal for the same numbers. */
  get key(): string {
    return JSON.stringify([this.#kinds, this.#bounds, this.#factors, this.#except]);
  }

  allows(value: number): boolean {
    const { low, high } = this.#bounds;
    const isAbove = low.exclusive ? value > low.value : value >= low.value;
    const isBelow = high.exclusive ? value < high.value : value <= high.value;
    return (
      isAbove && isBelow && (kindOf(value) & this.#kinds) > 0 && this.#factors.every((factor) => value % factor === 0)
    );
  }

  /** The text is any of theirs. Only a number with no bound may have an exponent. */
  languages(): Language[] {
    const { meter } = this.document;
    const { low, high } = this.#bounds;
    const whole = this.#kinds === KIND.integer;
    const isFree = low.value === -Infinity && high.value === Infinity && this.#except.length === 0;
    if (this.#kinds === 0) return [];
    if (isFree && this.#kinds !== KIND.fraction) return [whole ? anyInteger() : anyNumber()];

    const gaps = this.#except.filter((value) => this.allows(value)).sort((a, b) => a - b);
    const edges = gaps.map((value) => ({ value, exclusive: true }));
    const filters = this.#factors.filter((factor) => factor > 1).map((factor) => multiplesOf(factor, meter));
    if (this.#kinds === KIND.fraction) filters.push(anyFraction());
    return [low, ...edges].map((from, at) => {
      meter.spend(4000);
      const language = between(unitsFrom(from), unitsTo(edges[at] ?? high), whole, meter);
      return filters.reduce((all, filter) => intersection(all, filter, meter), language);
    });
  }
}
