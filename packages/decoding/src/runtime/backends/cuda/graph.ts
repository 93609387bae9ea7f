import { type Attributes, DATA_TYPES, OnnxGraph } from "../../graphs/onnx.js";

export type FloatType = "float16" | "float32";

/** The CUDA provider has long had every operator of this set. Kernels for later sets come late, and one by one. */
const OPSET = 17;

/** Stands for minus infinity, as in `cpp/runtime/`. It is finite so that sums, and CUDA's TopK, stay in order. */
export const NEVER = -1e30;

/** A graph whose edges are fp32, but for those on either side of a product or a table. */
export class DeviceGraph extends OnnxGraph {
  constructor() {
    super(OPSET);
  }

  narrow(value: string, to: FloatType): string {
    if (to === "float32") return value;
    return this.node("Cast", [value], { to: DATA_TYPES[to] });
  }

  widen(value: string, from: FloatType): string {
    return from === "float32" ? value : this.toFloats(value);
  }

  /**
   * Multiplies `left`, which is fp32, by `right`, and gives the result in `type`. The CPU provider multiplies in fp32,
   * and would drop the casts next to the product. An Identity, which copies nothing, makes it round as a GPU does.
   */
  product(operator: string, left: string, right: string, type: FloatType, attributes?: Attributes): string {
    const kept = (value: string) => (type === "float32" ? value : this.node("Identity", [value]));
    return kept(this.node(operator, [kept(this.narrow(left, type)), right], attributes));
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
