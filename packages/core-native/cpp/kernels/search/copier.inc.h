// The vector loop of copier.cc.

// Adds `weight` times one head's attention to `shares`. keys: [query.size(), stride]. scores, shares: [stride].
void add_attention(std::span<const float> query, const float* keys, std::size_t tokens, std::size_t stride,
                   float weight, float* scores, float* shares) {
  std::fill_n(scores, tokens, 0.0f);
  std::fill(scores + tokens, scores + stride, -INFINITY);
  for (const float value : query) {
    for (std::size_t i = 0; i < stride; i += kLanes)
      store(scores + i, multiply_add(splat(value), load(keys + i), load(scores + i)));
    keys += stride;
  }
  Floats tops = splat(-INFINITY), mass = splat(0);
  for (std::size_t i = 0; i < stride; i += kLanes) tops = max(tops, load(scores + i));
  const Floats top = splat(max_of(tops));
  for (std::size_t i = 0; i < stride; i += kLanes) {
    store(scores + i, exponential(load(scores + i) - top));
    mass += load(scores + i);
  }
  const Floats factor = splat(weight / sum_of(mass));
  for (std::size_t i = 0; i < stride; i += kLanes)
    store(shares + i, multiply_add(load(scores + i), factor, load(shares + i)));
}
