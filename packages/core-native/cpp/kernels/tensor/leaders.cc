#include "kernels/tensor/leaders.h"

#include <functional>

#include "kernels/cpu/simd_convert.h"

namespace steerbeam {
namespace {

constexpr std::size_t kBlockValues = 256;
// A token this far below the best is 400 times less likely.
constexpr float kMargin = 6;

// Minus a logit, and its output: the best sorts first.
using Leader = std::pair<float, std::uint32_t>;

}  // namespace
}  // namespace steerbeam

#define STEERBEAM_KERNEL "kernels/tensor/leaders.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

std::vector<Leader> leaders_of(std::span<const float> logits, std::size_t count, Isa isa, Scratch& scratch) {
  const std::size_t blocks = logits.size() / kBlockValues;
  const std::span peaks(scratch.floats.hold<float>(blocks), blocks);
  STEERBEAM_FOR_ISA(isa, block_peaks)(logits.data(), blocks, peaks.data());
  float top = -INFINITY;
  for (const float value : peaks) top = std::max(top, value);
  for (const float value : logits.subspan(blocks * kBlockValues)) top = std::max(top, value);

  // `count` blocks each hold a value of at least the count-th largest peak, so no leader lies below that.
  float floor = top - kMargin;
  std::vector<float> high;
  std::ranges::copy_if(peaks, std::back_inserter(high), [&](float peak) { return peak >= floor; });
  if (high.size() > count) {
    std::ranges::nth_element(high, high.begin() + (count - 1), std::greater{});
    floor = high[count - 1];
  }
  std::vector<Leader> found;
  for (std::size_t block = 0; block <= blocks; ++block) {
    if (block < blocks && !(peaks[block] >= floor)) continue;
    const std::size_t first = block * kBlockValues, end = std::min(first + kBlockValues, logits.size());
    STEERBEAM_FOR_ISA(isa, list_above)(logits.data(), first, end, floor, found);
  }
  if (found.size() > count) {
    std::ranges::nth_element(found, found.begin() + count);
    found.resize(count);
  }
  return found;
}

}  // namespace

void recompute_leaders(const PackedMatrix& matrix, const FloatTable& table, std::size_t count, const Linear& linear,
                       Workspace& workspace) {
  const auto dot = STEERBEAM_FOR_ISA(workspace.isa, dot_product);
  workspace.pool.for_each(linear.rows, [&](std::size_t row, std::size_t thread) {
    Scratch& scratch = workspace.scratch[thread];
    const std::span logits(linear.output + row * matrix.outputs, matrix.outputs);
    const std::span weights(scratch.words.hold<float>(matrix.inputs), matrix.inputs);
    for (const auto& [_, output] : leaders_of(logits, count, workspace.isa, scratch)) {
      table.file.read(table.offset + output * weights.size_bytes(), std::as_writable_bytes(weights));
      logits[output] = dot(linear.input + row * matrix.inputs, weights.data(), matrix.inputs) + matrix.biases()[output];
    }
  });
}

}  // namespace steerbeam
