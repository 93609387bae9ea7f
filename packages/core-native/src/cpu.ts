import { addon } from "./addon.js";

export type Isa = "portable" | "neon" | "neondot" | "neoni8mm" | "avx2" | "avx512" | "avx512vnni";

const native = addon as { readonly supportedIsas: readonly Isa[]; readonly defaultIsa: Isa };

/** The instruction sets that this CPU runs, slowest first. */
export const supportedIsas = native.supportedIsas;
/** The one that kernels use: the fastest, unless `STEERBEAM_ISA` names a slower one. */
export const defaultIsa = native.defaultIsa;
