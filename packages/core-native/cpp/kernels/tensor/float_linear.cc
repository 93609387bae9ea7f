#include "kernels/tensor/float_linear.h"

#include "kernels/cpu/simd_convert.h"

#define STEERBEAM_KERNEL "kernels/tensor/float_linear.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

// A slice of a block's weights stays in the second-level cache while all the rows of a sweep pass over it. Summing by
// slices also loses less to rounding than one long sum does.
constexpr std::size_t kSliceInputs = 256;
constexpr std::size_t kSweepRows = 40 * kTileRows;

}  // namespace

void pack_matrix(const FloatMatrix& shape, std::span<const float> weights, float* packed) {
  for (std::size_t block = 0; block < shape.outputs; block += kTileColumns) {
    for (std::size_t slice = 0; slice < shape.inputs; slice += kSliceInputs) {
      for (std::size_t panel = block; panel < block + kTileColumns; panel += kPanelColumns) {
        for (std::size_t input = slice; input < std::min(shape.inputs, slice + kSliceInputs); ++input) {
          for (std::size_t output = panel; output < panel + kPanelColumns; ++output)
            *packed++ = output < shape.outputs ? weights[output * shape.inputs + input] : 0;
        }
      }
    }
  }
}

void apply_linear(const FloatMatrix& matrix, const Linear& linear, Workspace& workspace) {
  const auto multiply = tile_kernels(workspace.isa).multiply_floats;
  const auto add = STEERBEAM_FOR_ISA(workspace.isa, add_slice);
  const auto finish = STEERBEAM_FOR_ISA(workspace.isa, finish_floats);
  const std::size_t blocks = divide_up(matrix.outputs, kTileColumns), sweeps = divide_up(linear.rows, kSweepRows);

  workspace.pool.for_each(sweeps * blocks, [&](std::size_t index, std::size_t thread) {
    const std::size_t sweep = index / blocks, column = index % blocks * kTileColumns;
    const std::size_t first = linear.rows * sweep / sweeps, count = linear.rows * (sweep + 1) / sweeps - first;
    const std::size_t tiles = divide_up(count, kTileRows);
    float* totals = workspace.scratch[thread].floats.hold<float>(count * kTileColumns);
    alignas(kCacheLine) float sums[kTileRows * kTileColumns];
    for (std::size_t slice = 0; slice < matrix.inputs; slice += kSliceInputs) {
      const std::size_t inputs = std::min(kSliceInputs, matrix.inputs - slice), panel_bytes = inputs * kCacheLine;
      const float* weights = matrix.weights + column * matrix.inputs + slice * kTileColumns;
      for (std::size_t t = 0; t < tiles; ++t) {
        const std::size_t row = count * t / tiles, rows = count * (t + 1) / tiles - row;
        float* total = totals + row * kTileColumns;
        const bool last = slice + inputs == matrix.inputs;
        if (last) prefetch_outputs(linear, matrix.outputs, first + row, rows, column);
        // Each of several tiles fetches its share of the next slice, so that memory is read while the arithmetic runs.
        multiply({.rows = linear.input + (first + row) * matrix.inputs + slice,
                  .row_bytes = matrix.inputs * sizeof(float),
                  .row_count = rows,
                  .panels = reinterpret_cast<const std::byte*>(weights),
                  .panel_bytes = panel_bytes,
                  .groups = inputs,
                  .sums = slice == 0 ? total : sums,
                  .sums_stride = kTileColumns,
                  .ahead = tiles == 1 ? kStreamAhead : kTilePanels * panel_bytes + panel_bytes * t / tiles,
                  .ahead_step = divide_up(kCacheLine, tiles)});
        if (slice > 0) add(sums, rows, total);
        if (last) finish(matrix, linear, total, first + row, rows, column);
      }
    }
  });
}

}  // namespace steerbeam
