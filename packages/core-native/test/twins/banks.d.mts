export function allocateBanksTwin(scores: Float64Array, banks: Int32Array, bankCount: number, width: number): number[];
