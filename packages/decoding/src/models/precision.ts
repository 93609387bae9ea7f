// How many bits each product's weights get.
import { inOrder, type Linear, type Operation } from "./operations.js";

export type Precision = "int8" | "fp32" | "fp16" | "int4";

export type Bits = 4 | 8 | 16 | 32;

/** Whether its products are of whole numbers, which only the CPU has. */
export const isWhole = (precision: Precision): boolean => precision === "int8" || precision === "int4";

/** In 4 bits, each 32 weights also have a step and a base of a byte each. */
export const bytesOfWeight = (bits: Bits): number => (bits === 4 ? 18 / 32 : bits / 8);

/**
 * `logits` is a decoder's result. Only its step gains speed from 4 bits, so an encoder keeps 8. So does the last
 * feed-forward, whose errors reach the logits directly: in SmolLM2 it would add a third to the divergence.
 */
export function bitsFor(precision: Precision, logits?: Operation): (product: Linear) => Bits {
  const step = precision === "int4" && logits ? inOrder([logits], { memories: false }) : [];
  const products = step.filter((operation) => operation.kind === "linear");
  const last = products.filter(({ group }) => group === "feed-forward").slice(-2);
  const narrow = new Set(products.filter((product) => !last.includes(product)));
  return (product) => {
    if (product.needs === "float" || precision === "fp32") return 32;
    if (precision === "fp16") return product.large ? 32 : 16;
    return narrow.has(product) ? 4 : 8;
  };
}
