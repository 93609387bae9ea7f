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

// `kPadded` is the padded head size where the compiler may count on it, and 0 elsewhere.
template <std::size_t kPadded, typename Value>
void attend_to_path_of(const PathLookup<Value>& lookup) {
  const std::size_t size = lookup.size, padded = kPadded ? kPadded : lookup.padded_size, length = lookup.slots.size();
  const Value* const* slots = lookup.slots.data();
  float* __restrict scores = lookup.scores;
  float* __restrict vector = lookup.vector;
  for (std::size_t i = 0; i < padded; i += kLanes) {
    store(vector + i, i < size ? load(lookup.query + i, size - i) * splat(lookup.scale) : splat(0));
  }
  float top = lookup.prompt_log_sum_exp;
  for (std::size_t j = 0; j < length; ++j) {
    Floats products = splat(0);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < padded; i += kLanes)
      products = multiply_add(load(vector + i), load_slot(slots[j] + i), products);
    scores[j] += sum_of(products);
    top = std::max(top, scores[j]);
  }
  // The prompt counts as one more token, whose value is the attention over it.
  scores[length] = lookup.prompt_log_sum_exp;
  std::fill(scores + length + 1, scores + round_up(length + 1, kLanes), -INFINITY);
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
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kVectors; ++v) {
        sums[v] = multiply_add(splat(scores[j]), load_slot(slots[j] + padded + first + v * kLanes), sums[v]);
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
void attend_to_path(const PathLookup<Value>& lookup) {
  if (lookup.padded_size == 64) return attend_to_path_of<64>(lookup);
  if (lookup.padded_size == 128) return attend_to_path_of<128>(lookup);
  attend_to_path_of<0>(lookup);
}
