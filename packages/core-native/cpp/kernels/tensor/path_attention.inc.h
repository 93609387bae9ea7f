// Attention along a path of slots. Sums run from the root to the leaf, whatever the slots' numbers.

inline Floats load_slot(const Half* p) { return load_halves(p); }
inline Floats load_slot(const float* p) { return load(p); }

// Pads with zeros to `padded`, and saturates where fp16 would overflow.
template <typename Value>
void store_slot(const float* values, std::size_t size, std::size_t padded, Value* slot) {
  for (std::size_t i = 0; i < padded; i += kLanes) {
    const Floats value = i < size ? load(values + i, size - i) : splat(0);
    if constexpr (std::is_same_v<Value, float>) {
      store(slot + i, value);
    } else {
      store_halves(slot + i, min(splat(kLargestHalf), max(splat(-kLargestHalf), value)));
    }
  }
}

// Adds neighbouring lanes, so that `a` fills the lower half of the result and `b` the upper.
template <std::size_t... kAt>
[[gnu::always_inline]] inline Floats fold(Floats a, Floats b, std::index_sequence<kAt...>) {
  return __builtin_shufflevector(a, b, 2 * kAt...) + __builtin_shufflevector(a, b, (2 * kAt + 1)...);
}

// Lane `i` is the sum of the lanes of `vector(i)`, for a quarter of the work of summing each.
template <std::size_t kCount = kLanes, typename Vector>
[[gnu::always_inline]] inline Floats sums_of(const Vector& vector, std::size_t first) {
  if constexpr (kCount == 1) {
    return vector(first);
  } else {
    const Floats lower = sums_of<kCount / 2>(vector, first), upper = sums_of<kCount / 2>(vector, first + kCount / 2);
    return fold(lower, upper, std::make_index_sequence<kLanes>{});
  }
}

// `kPadded` is the padded head size where the compiler may count on it, and 0 elsewhere.
template <std::size_t kPadded, typename Value>
void attend_to_path_of(const PathLookup& lookup) {
  const std::size_t size = lookup.size, padded = kPadded ? kPadded : lookup.padded_size, length = lookup.slots.size();
  std::byte* const* const slots = lookup.slots.data();
  const std::size_t offset = lookup.offset, ahead = lookup.ahead / sizeof(Value);
  const auto key_of = [=](std::size_t j) { return reinterpret_cast<const Value*>(slots[j] + offset); };
  float* __restrict scores = lookup.scores;
  float* __restrict vector = lookup.vector;
  for (std::size_t i = 0; i < padded; i += kLanes) {
    store(vector + i, i < size ? load(lookup.query + i, size - i) * splat(lookup.scale) : splat(0));
  }
  const auto products = [&](std::size_t j) __attribute__((always_inline)) {
    Floats sums = splat(0);
    if (j >= length) return sums;
    const Value* key = key_of(j);
    if (ahead) prefetch(key + ahead, padded);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < padded; i += kLanes) sums = multiply_add(load(vector + i), load_slot(key + i), sums);
    return sums;
  };
  // The prompt counts as one more token, whose value is the attention over it.
  scores[length] = lookup.prompt_log_sum_exp;
  store(scores + length + 1, splat(-INFINITY));
  Floats tops = splat(-INFINITY);
  for (std::size_t j = 0; j <= length; j += kLanes) {
    const Floats score = sums_of(products, j) + load(scores + j);
    store(scores + j, score);
    tops = max(tops, score);
  }
  const float top = max_of(tops);
  Floats mass = splat(0);
  for (std::size_t j = 0; j <= length; j += kLanes) {
    // The floor keeps clear of subnormal numbers, which are slow.
    const Floats share = exponential(max(splat(-40), load(scores + j) - splat(top)));
    store(scores + j, share);
    mass += share;
  }
  const Floats normaliser = splat(1 / sum_of(mass));
  constexpr std::size_t kVectors = std::min<std::size_t>(8, (kPadded ? kPadded : kMostLanes) / kLanes);
  for (std::size_t first = 0; first < size; first += kVectors * kLanes) {
    Floats sums[kVectors] = {};
    for (std::size_t j = 0; j < length; ++j) {
      const Value* values = key_of(j) + padded + first;
      if (ahead) prefetch(values + ahead, kVectors * kLanes);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kVectors; ++v) {
        sums[v] = multiply_add(splat(scores[j]), load_slot(values + v * kLanes), sums[v]);
      }
    }
#pragma GCC unroll 8
    for (std::size_t v = 0; v < kVectors; ++v) {
      const std::size_t i = first + v * kLanes;
      if (i >= size) break;
      Floats sum = sums[v];
      if (lookup.prompt_log_sum_exp != -INFINITY)
        sum = multiply_add(splat(scores[length]), load(lookup.output + i, size - i), sum);
      store(lookup.output + i, sum * normaliser, size - i);
    }
  }
}

template <typename Value>
void attend_to_path(const PathLookup& lookup) {
  if (lookup.padded_size == 64) return attend_to_path_of<64, Value>(lookup);
  if (lookup.padded_size == 128) return attend_to_path_of<128, Value>(lookup);
  attend_to_path_of<0, Value>(lookup);
}
