// Sums of randomly chosen rows of statistics, for intervals and significance tests.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace steerbeam::text {

enum class Resampling {
  kBootstrap,  // As many rows as there are, drawn with replacement.
  kHalves,     // Each row with probability one half.
};

// rows: [items, width], with fewer than 2^32 items. Returns [samples, width]. Which rows are chosen depends on the seed
// and on their count alone, on every platform.
std::vector<double> resample_sums(std::span<const double> rows, std::size_t width, Resampling resampling,
                                  std::size_t samples, std::uint64_t seed);

}  // namespace steerbeam::text
