// The two ends of an 8-bit product: rows to bytes before it, and sums to outputs after.

#include "kernels/tensor/activation.inc.h"

// The largest magnitude that one byte will stand for: the peak, halved for as long as at most `budget` values exceed
// it.
inline float choose_range(const float* values, std::size_t count, float peak, std::size_t budget) {
  float range = peak;
  for (int halving = 0; halving < kMostHalvings; ++halving, range /= 2) {
    const Floats half = splat(range / 2);
    Ints above = {};
    for (std::size_t i = 0; i < count; i += kLanes) above -= magnitude(load(values + i)) > half;
    if (sum_of(to_floats(above)) > budget) break;
  }
  return range;
}

// Leaves the low parts of a vector's outliers in `bytes`, and lists their high parts. Where outliers fall is too
// irregular to branch on, so every group is written to the list, and only those with a high part are kept.
inline Outlier* split_outliers(Ints rounded, int limit, std::size_t first, std::int8_t* bytes, Outlier* outliers) {
  const Ints high = (rounded + (1 << (kOutlierShift - 1))) >> kOutlierShift & ((rounded > limit) | (rounded < -limit));
  store_bytes(bytes + first, rounded - (high << kOutlierShift));
  std::uint32_t groups[kLanes / kGroupBytes];
  store_bytes(reinterpret_cast<std::int8_t*>(groups), high);
  for (std::size_t i = 0; i < kLanes / kGroupBytes; ++i) {
    *outliers = {static_cast<std::uint32_t>(first / kGroupBytes + i), groups[i]};
    outliers += groups[i] != 0;
  }
  return outliers;
}

// `bytes` has the matrix's padded width, and `outliers` has room for one more than the budget.
RowSummary quantise_row(const PackedMatrix& matrix, const float* row, int limit, std::size_t budget, std::int8_t* bytes,
                        Outlier* outliers, const RowScratch& scratch) {
  float* values = scratch.values;
  const std::size_t inputs = matrix.inputs, width = matrix.padded_inputs();
  const float *input_scales = matrix.input_scales(), *means = matrix.means();
  Floats peak = splat(kSmallestPeak), shared = splat(0), zeros = splat(0);
  for (std::size_t i = 0; i < width; i += kLanes) {
    const Floats given = i < inputs ? load(row + i, inputs - i) : splat(0);
    const Floats value = given * load(input_scales + i);
    store(values + i, value);
    peak = max(peak, magnitude(value));
    shared = multiply_add(given, load(means + i), shared);
    zeros = multiply_add(value, splat(0), zeros);
  }
  const float offset = sum_of(shared);
  // Any value that is not finite, before its scaling or after, shows in these sums.
  if (!std::isfinite(offset + sum_of(zeros))) {
    std::memset(bytes, 0, width);
    return {.scale = NAN, .offset = 0, .zero = 0, .outliers = {}};
  }
  const float range = choose_range(values, width, max_of(peak), budget);
  const Floats factor = splat(limit / range);
  Ints total = {};
  std::uint32_t* listed = scratch.vectors;
  for (std::size_t i = 0; i < width; i += kLanes) {
    const Floats value = load(values + i);
    const Ints rounded = round_to_ints(value * factor);
    total += rounded;
    store_bytes(bytes + i, rounded);
    *listed = static_cast<std::uint32_t>(i);
    listed += count_above(magnitude(value), splat(range)) > 0;
  }
  Outlier* last = outliers;
  for (const std::uint32_t i : std::span(scratch.vectors, listed)) {
    last = split_outliers(round_to_ints(load(values + i) * factor), limit, i, bytes, last);
  }
  std::int32_t sum = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) sum += total[lane];
  return {.scale = range / limit, .offset = offset, .zero = sum * kWeightZero, .outliers = {outliers, last}};
}

// `kWhole` is for all blocks but the last, so that the loop over their columns unrolls with no checks.
template <bool kWhole>
void finish_block(const PackedMatrix& matrix, const Linear& linear, const Tile& tile, const RowSummary* summaries,
                  std::size_t first_row, std::size_t column, Rows<const float> biases) {
  using Wrapping = std::uint32_t __attribute__((vector_size(sizeof(Ints))));
  constexpr std::size_t kVectors = kTileColumns / kLanes;
  const std::size_t outputs = matrix.outputs, columns = kWhole ? kTileColumns : outputs - column;
  const float* scales = matrix.output_scales() + column;
  const Linear local = linear;  // Stores to the output cannot change a copy, so it stays in registers.
  const auto* sums = static_cast<const std::int32_t*>(tile.sums);
  for (std::size_t row = 0, rows = tile.row_count; row < rows; ++row, sums += kTileColumns) {
    const Floats scale = splat(summaries[row].scale), offset = splat(summaries[row].offset);
    const auto zero = static_cast<std::uint32_t>(summaries[row].zero);
    const std::size_t at = (first_row + row) * outputs + column;
    Floats values[kVectors];
    for (std::size_t v = 0, i = 0; v < kVectors; ++v, i += kLanes) {
      const Floats sum = to_floats(Ints(Wrapping(load_ints(sums + i)) - zero));
      values[v] = multiply_add(sum, scale * load(scales + i), load(biases[row] + i) + offset);
    }
    activate(local.activation, values);
    for (std::size_t v = 0, i = 0; i < columns; ++v, i += kLanes) {
      if (local.gate) values[v] *= load(local.gate + at + i, columns - i);
      if (local.residual) values[v] += load(local.residual + at + i, columns - i);
      store(local.output + at + i, values[v], columns - i);
    }
  }
}

void finish_rows(const PackedMatrix& matrix, const Linear& linear, const Tile& tile, const RowSummary* summaries,
                 std::size_t first_row, std::size_t column, Rows<const float> biases) {
  const bool whole = column + kTileColumns <= matrix.outputs;
  (whole ? finish_block<true> : finish_block<false>)(matrix, linear, tile, summaries, first_row, column, biases);
}
