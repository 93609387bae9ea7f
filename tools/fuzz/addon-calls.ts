// Calls the addon's functions by name, at times with one argument corrupted, and tracks which have been reached.
import assert from "node:assert/strict";
import { nativeModel } from "@steerbeam/core-native";
import { unchecked } from "./fuzzer.ts";
import { mutateNumber, mutateText } from "./mutate.ts";
import type { Random } from "./random.ts";

/** The addon threw or rejected, as it may. */
export class Rejection extends Error {}

/** A function or a class, which is given any arguments at all. */
interface Export {
  (...values: unknown[]): unknown;
  new (...values: unknown[]): unknown;
  readonly prototype: Readonly<Record<string, Export>> | undefined;
}

/** `nativeModel` is the whole addon, though its type lists only the model's functions. */
const addon = unchecked<Readonly<Record<string, Export>>>(nativeModel);

const methodsOf = ({ prototype = {} }: Export) =>
  Object.getOwnPropertyNames(prototype).filter((name) => name !== "constructor");
const functions = Object.entries(addon).filter(([, value]) => typeof value === "function");
const waiting = new Set(
  functions.flatMap(([name, value]) => [name, ...methodsOf(value).map((each) => `${name}.${each}`)]),
);

/** The exports and methods that have not yet accepted a call. */
export const unreached = (): string[] => [...waiting];

/** For a function that needs hardware, and so can only reject. */
export const exempt = (name: string): void => void waiting.delete(name);

export const EDGE_FLOATS = [NaN, Infinity, -Infinity, -0, 3e38, -3e38, 1e-45];

const ARRAY_TYPES = [Uint8Array, Int32Array, Uint32Array, Float32Array, Float64Array];
type NumberArray = Uint8Array | Int32Array | Uint32Array | Float32Array | Float64Array;

interface ArrayType {
  new (buffer: ArrayBufferLike): NumberArray;
  from(values: ArrayLike<number>): NumberArray;
}

function raise(): never {
  throw new Error("A getter threw.");
}

const WRONG_TYPES: readonly unknown[] = [
  ...[undefined, null, true, 1n, Symbol(), "", {}, [], [1], raise, new Proxy({}, { get: raise }), ...EDGE_FLOATS],
  ...[new ArrayBuffer(8), new DataView(new ArrayBuffer(8)), nativeModel.createModel()],
  ...ARRAY_TYPES.map((Type) => new Type(3)),
];

const corruptNumber = (random: Random, number: number) =>
  random.oneIn(4) ? random.pick(EDGE_FLOATS) : mutateNumber(random, number);

function corruptArray(random: Random, array: NumberArray, Type: ArrayType): NumberArray {
  const at = random.below(array.length);
  const changed = () => Type.from(array).fill(corruptNumber(random, array[at] ?? 0), at, at + 1);
  const detached = () => {
    const copy = Type.from(array);
    structuredClone(copy.buffer, { transfer: [copy.buffer as ArrayBuffer] });
    return copy;
  };
  return random.pick([
    changed,
    changed,
    changed,
    () => array.subarray(at),
    () => array.slice(0, at),
    () => Type.from([...array, ...array.subarray(at)]),
    detached,
    () => new Type(new SharedArrayBuffer(array.byteLength)),
  ])();
}

function corrupt(random: Random, value: unknown): unknown {
  if (random.oneIn(5)) return random.pick(WRONG_TYPES);
  for (const Type of ARRAY_TYPES) if (value instanceof Type) return corruptArray(random, value, Type);
  if (typeof value === "number") return corruptNumber(random, value);
  if (typeof value === "string") return mutateText(random, value);
  if (typeof value === "boolean") return !value;
  const members: [string, unknown][] = Object.entries(value ?? {});
  const member = members[random.below(members.length)];
  if (member === undefined) return random.pick(WRONG_TYPES);
  const copy = Array.isArray(value) ? [...value] : Object.fromEntries(members);
  return Object.defineProperty(copy, member[0], { value: corrupt(random, member[1]) });
}

/** `valid` are the arguments before one was corrupted. */
function invoke(name: string, values: unknown[], valid: unknown[]): unknown {
  const [exported = "", method] = name.split(".");
  const target = addon[exported]!;
  if (!method) return methodsOf(target).length > 0 ? new target(...values) : target(...values);
  const [self, ...rest] = values;
  return (method === "result" ? (valid[0] as Export) : target.prototype![method]!).apply(self, rest);
}

/**
 * Calls "function", "Class" or "Class.method", with the object as the first value. "function.result" calls the function
 * that one returned, which is then the first value.
 */
export type Call = <Result = unknown>(name: string, ...valid: unknown[]) => Promise<Result>;

/** Its calls have a corrupted argument one time in `rarity`. */
export function caller(random: Random, rarity = 2): Call {
  return async <Result>(name: string, ...valid: unknown[]) => {
    const at = random.below(valid.length);
    const values = valid.length > 0 && random.oneIn(rarity) ? valid.with(at, corrupt(random, valid[at])) : valid;
    try {
      const result = await invoke(name, values, valid);
      waiting.delete(name);
      return result as Result;
    } catch (cause) {
      assert.ok(cause instanceof Error, `${name} threw ${String(cause)}`);
      assert.ok(["Error", "TypeError", "RangeError"].includes(cause.name) && cause.message, cause);
      throw new Rejection(`${name}: ${cause.message}`);
    }
  };
}
