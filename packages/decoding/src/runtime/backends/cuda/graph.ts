import { type Attributes, DATA_TYPES, OnnxGraph } from "../../graphs/onnx.js";

export type FloatType = "float16" | "float32";

/** Stands for minus infinity, as in `cpp/runtime/`. It is finite so that sums, and CUDA's TopK, stay in order. */
export const NEVER = -1e30;

/** Rows, and the type that they were computed in. */
export interface Typed {
  readonly name: string;
  readonly type: FloatType;
}

export const floats = (name: string): Typed => ({ name, type: "float32" });

/** A graph whose edges are fp32, but for those that only products and tables read. */
export class DeviceGraph extends OnnxGraph {
  readonly #shared = new Map<unknown, unknown>();

  /** What all layers share is computed once, for the first that asks for it. */
  once<T>(key: unknown, make: () => T): T {
    if (!this.#shared.has(key)) this.#shared.set(key, make());
    return this.#shared.get(key) as T;
  }

  /** A relative bias `table`, `[heads, 2 × reach + 1]`, at each of `offsets`. The heads are the first axis. */
  biasAt(table: string, reach: number, offsets: string): string {
    const integer = (value: number) => this.constant("int64", value);
    const places = this.node("Clip", [this.node("Add", [offsets, integer(reach)]), integer(0), integer(2 * reach)]);
    return this.node("Gather", [table, places], { axis: 1 });
  }

  /** 0 at each of `offsets` that is within a window, and else `NEVER`. */
  windowAt(window: number, offsets: string): string {
    const number = (value: number) => this.constant("float32", value);
    const distances = this.node("Max", [offsets, this.node("Sub", [this.constant("int64", 0), offsets])]);
    const near = this.node("Less", [distances, this.constant("int64", window)]);
    return this.node("Where", [near, number(0), number(NEVER)]);
  }

  as({ name, type }: Typed, to: FloatType): string {
    return type === to ? name : this.once(`${name} ${to}`, () => this.node("Cast", [name], { to: DATA_TYPES[to] }));
  }

  narrow(value: string, to: FloatType): string {
    return this.as(floats(value), to);
  }

  /**
   * A node that computes in `type`. The CPU provider computes in fp32, and would drop the casts next to the node. An
   * Identity, which copies nothing, makes it round as a GPU does.
   */
  rounded(type: FloatType, operator: string, [first, ...rest]: readonly string[], attributes?: Attributes): string {
    const kept = (value: string) => (type === "float32" ? value : this.node("Identity", [value]));
    return kept(this.node(operator, [kept(first!), ...rest], attributes));
  }

  parts({ name, type }: Typed, sizes: readonly number[]): Typed[] {
    return this.split(name, sizes).map((part) => ({ name: part, type }));
  }

  toFloats(value: string): string {
    return this.node("Cast", [value], { to: DATA_TYPES.float32 });
  }

  times(value: string, factor = 1): string {
    return factor === 1 ? value : this.node("Mul", [value, this.constant("float32", factor)]);
  }

  /** An input of 64-bit integers. */
  indices(name: string, ...shape: (string | number)[]): string {
    return this.input(name, "int64", shape);
  }
}
