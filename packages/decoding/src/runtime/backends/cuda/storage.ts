import { SteerbeamError } from "@steerbeam/core-native";
import { inTurns, type Tensor } from "../../../checkpoint/weights/tensor.js";
import type { Build } from "../../graphs/lowering.js";
import type { OnnxGraph } from "../../graphs/onnx.js";
import type { Extent } from "../../graphs/weight-file.js";
import type { FloatType } from "./graph.js";

/** A model's weights, each written once however many graphs use it. */
export class Storage {
  /** Of products, tables, keys and values. */
  readonly type: FloatType;
  readonly #build: Build;
  readonly #halves = new Map<Tensor, Extent>();

  constructor(build: Build) {
    this.type = build.precision === "fp16" ? "float16" : "float32";
    this.#build = build;
  }

  async tensor(graph: OnnxGraph, tensor: Tensor, type: FloatType = "float32"): Promise<string> {
    if (type === "float32") return graph.external(type, tensor.shape, await this.#build.store(tensor));
    if (!this.#halves.has(tensor))
      this.#halves.set(tensor, await this.#build.store(await toHalves(await tensor.read())));
    return graph.external(type, tensor.shape, this.#halves.get(tensor)!);
  }
}

/** The bits of the float32 magnitudes at which fp16's normal numbers begin, and at which rounding reaches infinity. */
const LEAST_NORMAL = 0x38800000;
const TOO_LARGE = 0x477ff000;
/** The difference between the two formats' exponent biases, in a float32's place. */
const REBIAS = (127 - 15) << 23;

/** IEEE fp16, rounded to the nearest, and to even on a tie. */
export async function toHalves(values: Float32Array): Promise<Uint16Array> {
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(values.length);
  await inTurns(values.length, 1, (from, to) => {
    for (let at = from; at < to; at++) {
      const magnitude = bits[at]! & 0x7fffffff;
      if (magnitude >= TOO_LARGE) refuse(values[at]!);
      // Beside 0.5, a float32 has steps of 2^-24, which are those of fp16's subnormal numbers.
      const rounded =
        magnitude < LEAST_NORMAL
          ? (Math.fround(Math.abs(values[at]!) + 0.5) - 0.5) * 2 ** 24
          : (magnitude - REBIAS + 0xfff + ((magnitude >> 13) & 1)) >> 13;
      halves[at] = ((bits[at]! >>> 16) & 0x8000) | rounded;
    }
  });
  return halves;
}

function refuse(value: number): never {
  throw new SteerbeamError(
    "CONFLICTING_OPTIONS",
    `The model has a weight of ${value}, and fp16 holds at most 65,504. Set \`precision\` to fp32.`,
  );
}
