// Functions of vectors, included by simd.h once for each instruction set.

// e^x for x <= 88, to about 2e-7 relative. Below -88 (and for -infinity) it is exactly 0.
inline Floats exponential(Floats x) {
  // Adding 1.5 * 2^23 rounds to a whole number n and leaves it in the low bits, where 127 is the exponent's bias.
  const Floats magic = splat(12582912.0f + 127.0f);
  x = max(splat(-88.0f), x);
  const Floats shifted = multiply_add(x, splat(1.44269504f), magic);
  const Floats n = shifted - magic;
  // r = x - n ln 2, with ln 2 in two parts so that the first product is exact.
  const Floats r = multiply_add(n, splat(2.12194440e-4f), multiply_add(n, splat(-0.693359375f), x));
  Floats series = splat(1.0f / 720);
  series = multiply_add(series, r, splat(1.0f / 120));
  series = multiply_add(series, r, splat(1.0f / 24));
  series = multiply_add(series, r, splat(1.0f / 6));
  series = multiply_add(series, r, splat(0.5f));
  series = multiply_add(series, r, splat(1.0f));
  series = multiply_add(series, r, splat(1.0f));
  return series * shift_into_exponent(shifted);
}
