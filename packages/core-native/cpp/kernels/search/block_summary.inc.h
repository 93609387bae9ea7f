// Included by edited_row.cc once for each instruction set.

// `block` has kBlock values, and is read from memory once: the second loop finds it in the first-level cache.
inline BlockSummary summarise_block(const float* block, float scale) {
  prefetch(block + 2 * kBlock, kBlock);
  Floats best = load(block);
  for (std::size_t i = kLanes; i < kBlock; i += kLanes) best = max(best, load(block + i));
  const float largest = max_of(best);
  if (largest == -std::numeric_limits<float>::infinity()) return {largest, 0};
  Floats sum = splat(0);
  for (std::size_t i = 0; i < kBlock; i += kLanes)
    sum += exponential((load(block + i) - splat(largest)) * splat(scale));
  return {largest, sum_of(sum)};
}
