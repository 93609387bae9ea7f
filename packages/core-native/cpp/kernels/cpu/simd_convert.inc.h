// What simd_convert.h defines alike for each instruction set.

inline Floats min(Floats a, Floats b) { return a < b ? a : b; }
inline Floats magnitude(Floats v) { return Floats(Ints(v) & INT32_MAX); }
inline Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }

inline Ints load_ints(const void* p) {
  Ints v;
  std::memcpy(&v, p, sizeof v);
  return v;
}
inline void store_ints(void* p, Ints v) { std::memcpy(p, &v, sizeof v); }

// These two touch only the `left` values that remain of a row. Lanes past them load as zero.
inline Floats load(const float* p, std::size_t left) {
  if (left >= kLanes) [[likely]]
    return load(p);
  float lanes[kLanes] = {};
  for (std::size_t i = 0; i < left; ++i) lanes[i] = p[i];
  return load(lanes);
}
inline void store(float* p, Floats v, std::size_t left) {
  if (left >= kLanes) [[likely]]
    return store(p, v);
  float lanes[kLanes];
  store(lanes, v);
  for (std::size_t i = 0; i < left; ++i) p[i] = lanes[i];
}

inline float largest_magnitude(const float* values, std::size_t count) {
  Floats largest = splat(0);
  for (std::size_t i = 0; i < count; i += kLanes) largest = max(largest, magnitude(load(values + i, count - i)));
  return max_of(largest);
}
