interface FloatType {
  readonly bytes: number;
  /** Fills `target` from the start of `source`. Absent where the bytes are float32 already. */
  readonly widen?: (source: ArrayBuffer, target: Float32Array) => void;
}

/** By their names in a safetensors header. */
export const FLOAT_TYPES: ReadonlyMap<string, FloatType> = new Map<string, FloatType>([
  ["F32", { bytes: 4 }],
  ["F16", { bytes: 2, widen: widenHalves }],
  ["BF16", { bytes: 2, widen: widenBrainFloats }],
  ["F64", { bytes: 8, widen: (source, target) => target.set(new Float64Array(source, 0, target.length)) }],
]);

/** A bfloat16 is the upper half of a float32. */
function widenBrainFloats(source: ArrayBuffer, target: Float32Array): void {
  const halves = new Uint16Array(source);
  const bits = new Uint32Array(target.buffer, target.byteOffset, target.length);
  for (let i = 0; i < bits.length; i++) bits[i] = halves[i]! << 16;
}

let halfValues: Float32Array | undefined;

function widenHalves(source: ArrayBuffer, target: Float32Array): void {
  halfValues ??= Float32Array.from({ length: 1 << 16 }, (_, bits) => valueOfHalf(bits));
  const [values, halves] = [halfValues, new Uint16Array(source)];
  for (let i = 0; i < target.length; i++) target[i] = values[halves[i]!]!;
}

/** One sign bit, five of exponent and ten of fraction. */
function valueOfHalf(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 1024;
  if (exponent === 0x1f) return fraction === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return exponent === 0 ? sign * fraction * 2 ** -14 : sign * (1 + fraction) * 2 ** (exponent - 15);
}
