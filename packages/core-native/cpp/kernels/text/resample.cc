#include "kernels/text/resample.h"

#include <algorithm>
#include <random>

namespace steerbeam::text {

std::vector<double> resample_sums(std::span<const double> rows, std::size_t width, Resampling resampling,
                                  std::size_t samples, std::uint64_t seed) {
  const std::size_t items = rows.size() / width;
  std::vector<double> sums(samples * width);
  // The standard fixes this generator's output, but not that of its distributions.
  std::mt19937_64 random(seed);
  // Drawing counts first lets the rows be read in order, which matters once they outgrow the cache.
  std::vector<std::uint32_t> counts(items);
  for (std::size_t sample = 0; sample < samples; ++sample) {
    if (resampling == Resampling::kBootstrap) {
      std::ranges::fill(counts, 0);
      for (std::size_t draw = 0; draw < items; ++draw) ++counts[random() % items];
    } else {
      for (std::uint32_t& count : counts) count = random() & 1;
    }
    double* const sum = &sums[sample * width];
    for (std::size_t item = 0; item < items; ++item) {
      for (std::size_t i = 0; i < width; ++i) sum[i] += counts[item] * rows[item * width + i];
    }
  }
  return sums;
}

}  // namespace steerbeam::text
