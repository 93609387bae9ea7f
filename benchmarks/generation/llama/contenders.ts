import type { Precision } from "@steerbeam/decoding";
import type { GgufType } from "../../support/gguf.ts";
import type { Checkout } from "../checkouts.ts";

/** A row of the table. */
export type Contender =
  | { readonly kind: "llama.cpp"; readonly type: GgufType }
  | { readonly kind: "steerbeam"; readonly checkout: Checkout; readonly precision: Precision };
