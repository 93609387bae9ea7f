#include "kernels/tensor/nibbles.h"

#include "kernels/cpu/simd_convert.h"

namespace steerbeam {
namespace {

using namespace portable;

struct Grid {
  float step;
  float base;

  Floats nibbles(Floats levels) const {
    const Floats place = (levels - splat(base)) * splat(1 / step);
    return to_floats(round_to_ints(min(splat(15), max(splat(0), place))));
  }
};

// Tries the step that spans the levels and the next finer one. Each starts centred, and then moves by its mean error.
Grid best_grid(const float* levels, const float* importance) {
  Floats lowest = splat(255), highest = splat(0), weights = splat(1e-30f);
  for (std::size_t i = 0; i < kStepInputs; i += kLanes) {
    lowest = min(load(levels + i), lowest);
    highest = max(load(levels + i), highest);
    weights += load(importance + i);
  }
  const float low = -max_of(-lowest), high = max_of(highest), spanning = std::ceil((high - low) / 15);
  Grid best{1, 0};
  float least = INFINITY;
  for (const float tried : {spanning, spanning - 1}) {
    Grid grid{std::clamp(tried, 1.0f, 17.0f), 0};
    float base = (low + high) / 2 - 7.5f * grid.step;
    for (int round = 0; round < 2; ++round) {
      grid.base = std::clamp(std::floor(base + 0.5f), 0.0f, 255 - 15 * grid.step);
      Floats errors = splat(0), squares = splat(0);
      for (std::size_t i = 0; i < kStepInputs; i += kLanes) {
        const Floats error = grid.nibbles(load(levels + i)) * splat(grid.step) + splat(grid.base) - load(levels + i);
        errors += error * load(importance + i);
        squares += error * load(importance + i) * error;
      }
      if (sum_of(squares) < least) least = sum_of(squares), best = grid;
      base = grid.base - sum_of(errors) / sum_of(weights);
    }
  }
  return best;
}

}  // namespace

void pack_nibbles(std::span<const float> levels, const float* importance, std::byte* column, std::uint8_t* bytes) {
  static_assert(kLanes == kGroupBytes);
  for (std::size_t first = 0; first < levels.size(); first += kStepInputs) {
    const Grid grid = best_grid(&levels[first], importance + first);
    const auto step = static_cast<std::uint8_t>(grid.step), base = static_cast<std::uint8_t>(grid.base);
    std::byte* span = column + first / kSpanInputs * kSpanBytes;
    std::byte* fields = span + first % kSpanInputs / kStepInputs * 2;
    fields[0] = std::byte{step};
    fields[1] = std::byte{base};
    for (std::size_t i = first; i < first + kStepInputs; i += 2 * kLanes) {
      const Ints low = round_to_ints(grid.nibbles(load(&levels[i]))) & 15;
      const Ints high = round_to_ints(grid.nibbles(load(&levels[i + kLanes]))) & 15;
      std::byte* line = span + (1 + i % kSpanInputs / (2 * kLanes)) * kCacheLine;
      store_bytes(reinterpret_cast<std::int8_t*>(line), low | high << 4);
      store_bytes(reinterpret_cast<std::int8_t*>(bytes + i), low * step + base);
      store_bytes(reinterpret_cast<std::int8_t*>(bytes + i + kLanes), high * step + base);
    }
  }
}

}  // namespace steerbeam
