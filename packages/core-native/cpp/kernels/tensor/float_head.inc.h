// The vector loops of float_head.cc.

// Turns one query's products with the keys into weights that are not yet normalised, and returns their sum. Those of
// `all` that it does not see become 0.
float weigh_floats(Lookup& lookup, float scale, TokenRange all, float* scores) {
  const std::size_t visible = lookup.visible, first = lookup.hidden / kLanes * kLanes, end = round_up(visible, kLanes);
  for (std::size_t i = first; i < visible; i += kLanes)
    store(scores + i,
          multiply_add(load(scores + i), splat(scale), lookup.bias ? load(lookup.bias + i, visible - i) : splat(0)));
  std::fill(scores + first, scores + lookup.hidden, -INFINITY);
  std::fill(scores + visible, scores + end, -INFINITY);
  Floats tops = splat(-INFINITY), mass = splat(0);
  for (std::size_t i = first; i < end; i += kLanes) tops = max(tops, load(scores + i));
  const float top = max_of(tops);
  for (std::size_t i = first; i < end; i += kLanes) {
    // The floor keeps clear of subnormal numbers, which are slow.
    const Floats weight = exponential(max(splat(-40), load(scores + i) - splat(top)));
    store(scores + i, weight);
    mass += weight;
  }
  std::fill(scores + all.first, scores + lookup.hidden, 0.0f);
  std::fill(scores + visible, scores + all.end, 0.0f);
  lookup.log_sum_exp = top + std::log(sum_of(mass));
  return sum_of(mass);
}

void add_scaled(const float* sums, std::size_t size, float factor, bool first, float* output) {
  for (std::size_t i = 0; i < size; i += kLanes)
    store(output + i, multiply_add(load(sums + i), splat(factor), first ? splat(0) : load(output + i, size - i)),
          size - i);
}
