// The vector loops of packed_head.cc.

// Rounds a query or a key to a length of kVectorLength, padded with zeros to whole vectors. Returns the scale.
float round_vector(const float* vector, std::size_t size, std::int16_t* words) {
  Floats squares = splat(0);
  for (std::size_t i = 0; i < size; i += kLanes) {
    const Floats value = load(vector + i, size - i);
    squares = multiply_add(value, value, squares);
  }
  const float scale = std::sqrt(sum_of(squares) + kTiny * kTiny) / kVectorLength;
  const Floats factor = splat(1 / scale);
  for (std::size_t i = 0; i < size; i += kLanes)
    store_words(words + i, round_to_ints(load(vector + i, size - i) * factor));
  return scale;
}

void pack_values(const PackedHead& head, TokenRange range, Rows<const float> values) {
  const std::size_t size = head.size, panel_bytes = head.value_panel_bytes();
  float* scales = head.value_scales();
  for (std::size_t token = range.first; token < range.end; ++token) {
    const float* row = values[token - range.first];
    if (token + kTokensAhead < range.end) prefetch(row + kTokensAhead * values.stride, size);
    scales[token] = std::max(largest_magnitude(row, size), kTiny) / kLargestValue;
    const Floats factor = splat(1 / scales[token]);
    // Two tokens share a line. Until the second comes, its half holds 0.
    std::byte* line = head.values() + token / 2 * kCacheLine;
    for (std::size_t i = 0; i < head.padded_size(); i += kLanes) {
      std::byte* pairs = line + i / kPanelColumns * panel_bytes + i % kPanelColumns * kGroupBytes;
      Ints own = {};
      if (i < size) own = round_to_ints(load(row + i, size - i) * factor);
      if (token % 2 == 0) store_ints(pairs, own & 0xFFFF);
      if (token % 2 == 1) store_ints(pairs, (load_ints(reinterpret_cast<std::int32_t*>(pairs)) & 0xFFFF) | own << 16);
    }
  }
}

// 2^x for x <= 0, to 4e-6 relative. It stops at 2^-50, well above the subnormal numbers, which are slow.
inline Floats power_of_two(Floats x) {
  const Floats magic = splat(12582912.0f + 127.0f);
  x = max(splat(-50), x);
  const Floats shifted = x + magic;
  const Floats fraction = x - (shifted - magic);
  Floats series = splat(0.00966636852f);
  series = multiply_add(series, fraction, splat(0.0559219758f));
  series = multiply_add(series, fraction, splat(0.240223490f));
  series = multiply_add(series, fraction, splat(0.693121034f));
  return multiply_add(series, fraction, splat(1)) * shift_into_exponent(shifted);
}

// The softmax of one query's products with the keys, times the values' scales, rounded to `weights`. Returns what turns
// a sum of weighted values into the output. `scores` is scratch. Scores are in bits, not nats.
float weigh_tokens(const Scales& scales, Lookup& lookup, const std::int32_t* products, float scale, float* scores,
                   std::int16_t* weights) {
  const std::size_t visible = lookup.visible, hidden = lookup.hidden, first = hidden / kLanes * kLanes;
  const float *key_scales = scales.keys, *value_scales = scales.values, *bias = lookup.bias;
  const Floats to_bits = splat(scale * std::numbers::log2e_v<float>);
  Floats tops = splat(-INFINITY);
  for (std::size_t i = first; i < visible; i += kLanes) {
    Floats score = to_floats(load_ints(products + i)) * (load(key_scales + i) * to_bits);
    if (bias) score = multiply_add(load(bias + i, visible - i), splat(std::numbers::log2e_v<float>), score);
    if (visible - i < kLanes) score = load(kLaneNumbers) < splat(visible - i) ? score : splat(-INFINITY);
    if (i < hidden) score = load(kLaneNumbers) < splat(hidden - i) ? splat(-INFINITY) : score;
    store(scores + i, score);
    tops = max(tops, score);
  }
  const float top = max_of(tops);
  Floats mass = splat(0), total = splat(0), peak = splat(0);
  for (std::size_t i = first; i < visible; i += kLanes) {
    const Floats share = power_of_two(load(scores + i) - splat(top));
    Floats weight = share * load(value_scales + i);
    // Later tokens may or may not be there yet.
    if (visible - i < kLanes) weight = load(kLaneNumbers) < splat(visible - i) ? weight : splat(0);
    store(scores + i, weight);
    mass += share;
    total += weight;
    peak = max(peak, weight);
  }
  const float unit = std::max(max_of(peak) / kLargestWeight, sum_of(total) / kTotalWeight);
  const Floats factor = splat(1 / unit);
  for (std::size_t i = first; i < visible; i += kLanes)
    store_words(weights + i, round_to_ints(load(scores + i) * factor));
  lookup.log_sum_exp = top * std::numbers::ln2_v<float> + std::log(sum_of(mass));
  return unit / sum_of(mass);
}

void scale_sums(const std::int32_t* sums, std::size_t size, float factor, float* output) {
  for (std::size_t i = 0; i < size; i += kLanes)
    store(output + i, to_floats(load_ints(sums + i)) * splat(factor), size - i);
}
