// The loops of limits.h. Each leaves a result in a volatile, so that the optimiser keeps its work.

// Reads `kStreams` runs side by side, as the products do: one run alone leaves the prefetchers idle.
void read_block(const float* block) {
  constexpr std::size_t kRun = kBlockBytes / sizeof(float) / kStreams, kLine = kCacheLine / sizeof(float);
  Floats sums[kStreams] = {};
  for (std::size_t i = 0; i < kRun; i += kLine) {
#pragma GCC unroll 4
    for (std::size_t stream = 0; stream < kStreams; ++stream) {
      const float* line = block + stream * kRun + i;
      __builtin_prefetch(line + kStreamAhead / sizeof(float), 0, 2);
      for (std::size_t lane = 0; lane < kLine; lane += kLanes) sums[stream] += load(line + lane);
    }
  }
  [[maybe_unused]] volatile float kept = 0;
  for (const Floats sum : sums) kept = sum_of(sum);
}

// Returns the operations done. Twelve chains hide the latency of a multiply-add, and fit in 16 registers.
std::size_t multiply_floats() {
  constexpr std::size_t kChains = 12, kRounds = 1 << 14;
  volatile float kept = 0.5F;
  const Floats factor = splat(kept);
  Floats chains[kChains];
  for (Floats& chain : chains) chain = splat(kept);
  for (std::size_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (std::size_t i = 0; i < kChains; ++i) chains[i] = multiply_add(chains[i], factor, factor);
  }
  for (const Floats chain : chains) kept = sum_of(chain);
  return 2 * kRounds * kChains * kLanes;
}
