// The vector loops of leaders.cc.

// The largest value of each whole block.
void block_peaks(const float* values, std::size_t blocks, float* peaks) {
  for (std::size_t block = 0; block < blocks; ++block, values += kBlockValues) {
    prefetch(values + 2 * kBlockValues, kBlockValues);
    Floats even = load(values), odd = load(values + kLanes);
    for (std::size_t i = 2 * kLanes; i < kBlockValues; i += 2 * kLanes) {
      even = max(even, load(values + i));
      odd = max(odd, load(values + i + kLanes));
    }
    peaks[block] = max_of(max(even, odd));
  }
}

void list_above(const float* values, std::uint32_t first, std::uint32_t end, float floor, std::vector<Leader>& found) {
  for (std::uint32_t at = first; at < end; at += kLanes) {
    if (end - at >= kLanes && count_above(splat(floor), load(values + at)) == kLanes) continue;
    for (std::uint32_t i = at; i < std::min<std::uint32_t>(end, at + kLanes); ++i)
      if (values[i] >= floor) found.push_back({-values[i], i});
  }
}

float dot_product(const float* left, const float* right, std::size_t size) {
  Floats sums = splat(0);
  for (std::size_t i = 0; i < size; i += kLanes)
    sums = multiply_add(load(left + i, size - i), load(right + i, size - i), sums);
  return sum_of(sums);
}
