#include "kernels/tensor/linear.h"

#include <stdexcept>
#include <string>

#include "kernels/cpu/simd_convert.h"

namespace steerbeam {
namespace {

// So that an outlier's high part is at most 64.
constexpr int kMostHalvings = 6;
constexpr float kSmallestPeak = 1e-25f;
// The quantised rows that one sweep over the weights serves. They should stay in the second-level cache.
constexpr std::size_t kSweepBytes = 384 * 1024;

struct RowSummary {
  float scale;
  float offset;       // The row's product with the weights' means.
  std::int32_t zero;  // What the weights' offset adds to each sum.
  std::span<const Outlier> outliers;
  const float* spiked = nullptr;  // What the spikes add to each output that has any.
};

struct RowScratch {
  float* values;           // [padded inputs]
  std::uint32_t* vectors;  // [budget + 1]
};

// How many of a row's values may take a second byte: twice as many for a wide input, and for a CPU whose bytes hold a
// bit less. The cap keeps every true sum within 32 bits.
std::size_t outlier_budget(const PackedMatrix& matrix, const Linear& linear, int byte_limit) {
  const std::size_t in_64 = (linear.wide ? 2 : 1) * (byte_limit < INT8_MAX ? 2 : 1);
  return std::clamp<std::size_t>(matrix.inputs * in_64 / 64, 8, 128);
}

}  // namespace
}  // namespace steerbeam

#define STEERBEAM_KERNEL "kernels/tensor/linear.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

struct QuantisedRows {
  Rows<std::int8_t> bytes;
  RowSummary* summaries;
  Rows<RowRun> runs;
  Rows<std::uint16_t> lengths;
};

QuantisedRows quantise(const PackedMatrix& matrix, const Linear& linear, const RunKernels* in_runs,
                       Workspace& workspace) {
  const int limit = tile_kernels(workspace.isa).byte_limit;
  const std::size_t width = matrix.padded_inputs(), budget = outlier_budget(matrix, linear, limit);
  // An odd number of cache lines, so that rows do not compete for the same sets of the cache.
  const std::size_t stride = round_up(width, kCacheLine) | kCacheLine;
  const std::size_t runs = in_runs ? matrix.runs() : 0;
  const QuantisedRows rows{{workspace.quantised_rows.hold<std::int8_t>(linear.rows * stride), stride},
                           workspace.row_summaries.hold<RowSummary>(linear.rows),
                           {workspace.row_runs.hold<RowRun>(linear.rows * runs), runs},
                           {workspace.run_lengths.hold<std::uint16_t>(linear.rows * runs), runs}};
  Outlier* outliers = workspace.outliers.hold<Outlier>(linear.rows * (budget + 1));
  const std::size_t spiked = matrix.spikes.outputs().size();
  const Rows<float> spike_sums{workspace.spike_sums.hold<float>(linear.rows * spiked), spiked};
  const auto quantise_row = STEERBEAM_FOR_ISA(workspace.isa, quantise_row);
  workspace.for_each_row(linear.rows, width, [&](std::size_t row, std::size_t thread) {
    Scratch& own = workspace.scratch[thread];
    const RowScratch scratch{own.floats.hold<float>(width), own.sums.hold<std::uint32_t>(budget + 1)};
    rows.summaries[row] = quantise_row(matrix, linear.input + row * matrix.inputs, limit, budget, rows.bytes[row],
                                       outliers + row * (budget + 1), scratch);
    matrix.spikes.multiply(linear.input + row * matrix.inputs, spike_sums[row]);
    rows.summaries[row].spiked = spike_sums[row];
    if (in_runs)
      rows.summaries[row].zero -= in_runs->describe_row(rows.bytes[row], runs, rows.runs[row], rows.lengths[row]);
  });
  return rows;
}

// A block's biases. Spikes reach their outputs as part of those, which then differ by row.
class BlockBiases {
 public:
  BlockBiases(const PackedMatrix& matrix, std::size_t column)
      : column_(column),
        plain_(matrix.biases() + column),
        outputs_(matrix.spikes.outputs()),
        first_(std::ranges::lower_bound(outputs_, column) - outputs_.begin()),
        end_(std::ranges::lower_bound(outputs_, column + kTileColumns) - outputs_.begin()) {
    for (std::size_t row = 0; first_ < end_ && row < kTileRows; ++row)
      std::copy_n(plain_, kTileColumns, own_ + row * kTileColumns);
  }

  // Call it before the tile's product: a vector that is read just after a part of it was written holds up the CPU.
  Rows<const float> of(std::span<const RowSummary> rows) {
    if (first_ == end_) return {plain_, 0};
    for (std::size_t i = first_; i < end_; ++i) {
      const std::size_t at = outputs_[i] - column_;
      for (std::size_t row = 0; row < rows.size(); ++row)
        own_[row * kTileColumns + at] = plain_[at] + rows[row].spiked[i];
    }
    return {own_, kTileColumns};
  }

 private:
  alignas(kCacheLine) float own_[kTileRows * kTileColumns];
  std::size_t column_;
  const float* plain_;
  std::span<const std::uint32_t> outputs_;
  std::size_t first_, end_;
};

}  // namespace

Activation activation_named(std::string_view name) {
  constexpr std::array<std::string_view, 7> kNames{"none", "relu", "gelu", "gelu-tanh", "gelu-sigmoid", "silu", "tanh"};
  const auto found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw std::invalid_argument("There is no activation named " + std::string(name) + ".");
  return static_cast<Activation>(found - kNames.begin());
}

void expect_matrix(const PackedMatrix& matrix, Workspace& workspace) {
  const std::size_t blocks = matrix.padded_outputs() / kTileColumns, block_bytes = kTilePanels * matrix.panel_bytes();
  const std::size_t threads = workspace.pool.size(), bytes = std::min(blocks / threads * block_bytes, kSweepBytes);
  for (std::size_t thread = 1; thread < threads; ++thread)
    workspace.pool.fetch_when_idle(thread, {matrix.panels() + blocks * thread / threads * block_bytes, bytes});
}

void apply_linear(const PackedMatrix& matrix, const Linear& linear, Workspace& workspace) {
  if (linear.rows == 0) return;
  const bool in_nibbles = matrix.nibbles && linear.rows <= kNibbleRows, widened = matrix.nibbles && !in_nibbles;
  const TileKernels& kernels = tile_kernels(workspace.isa);
  const RunKernels* in_runs = in_nibbles ? nullptr : run_kernels(workspace.isa);
  const QuantisedRows rows = quantise(matrix, linear, in_runs, workspace);
  const auto add_outliers = in_nibbles ? kernels.add_nibble_outliers : kernels.add_outliers;
  const auto finish = STEERBEAM_FOR_ISA(workspace.isa, finish_rows);
  const std::size_t blocks = matrix.padded_outputs() / kTileColumns, block_bytes = kTilePanels * matrix.panel_bytes();
  const std::size_t sweeps = workspace.sweeps_for(linear.rows, divide_up(linear.rows * rows.bytes.stride, kSweepBytes));

  workspace.pool.for_each(sweeps * blocks, [&](std::size_t index, std::size_t thread) {
    const std::size_t sweep = index / blocks, block = index % blocks;
    const std::size_t first = linear.rows * sweep / sweeps, count = linear.rows * (sweep + 1) / sweeps - first;
    const std::size_t tiles = divide_up(count, kTileRows), column = block * kTileColumns;
    prefetch(matrix.output_scales() + column, kTileColumns);
    prefetch(matrix.biases() + column, kTileColumns);
    const std::size_t runs = rows.runs.stride;
    const std::uint16_t* allowances = matrix.allowances() + block * kTilePanels * runs;
    if (in_runs && block + 1 < blocks) prefetch(allowances + kTilePanels * runs, kTilePanels * runs);
    alignas(kCacheLine) std::int32_t sums[kTileRows * kTileColumns];
    Tile tile{.rows = nullptr,
              .row_bytes = rows.bytes.stride,
              .row_count = 0,
              .panels = matrix.panels() + block * block_bytes,
              .panel_bytes = matrix.panel_bytes(),
              .groups = matrix.padded_inputs() / kGroupBytes,
              .sums = sums,
              .sums_stride = kTileColumns,
              .ahead = kStreamAhead,
              .ahead_step = divide_up(kCacheLine, tiles)};
    // An address and not a pointer, as it may lie past the end.
    const std::uintptr_t next_block = reinterpret_cast<std::uintptr_t>(tile.panels) + block_bytes;
    if (widened) {
      std::byte* panels = workspace.scratch[thread].head.hold<std::byte>(kTilePanels * matrix.wide_panel_bytes());
      kernels.widen_nibbles(tile, panels);
      tile.panels = panels;
      tile.panel_bytes = matrix.wide_panel_bytes();
    }
    BlockBiases block_biases(matrix, column);
    for (std::size_t t = 0, row = first; t < tiles; ++t, row += tile.row_count) {
      tile.rows = rows.bytes[row];
      tile.row_count = first + count * (t + 1) / tiles - row;
      // Each of several tiles fetches its share of the next block, so that memory is read while the arithmetic runs.
      if (tiles > 1 || widened)
        tile.ahead = next_block - reinterpret_cast<std::uintptr_t>(tile.panels) + tile.panel_bytes * t / tiles;
      prefetch_outputs(linear, matrix.outputs, row, tile.row_count, column);
      const Rows<const float> biases = block_biases.of({rows.summaries + row, tile.row_count});
      if (in_nibbles) {
        kernels.multiply_nibbles(tile);
      } else if (in_runs) {
        in_runs->multiply(tile, {runs, rows.runs[row], rows.lengths[row], allowances});
      } else {
        kernels.multiply_bytes(tile);
      }
      for (std::size_t i = 0; i < tile.row_count; ++i) {
        const auto outliers = rows.summaries[row + i].outliers;
        if (!outliers.empty()) add_outliers(outliers, tile, sums + i * kTileColumns);
      }
      finish(matrix, linear, tile, rows.summaries + row, row, column, biases);
    }
  });
}

}  // namespace steerbeam
