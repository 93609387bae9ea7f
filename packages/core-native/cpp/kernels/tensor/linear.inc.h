// The two ends of an 8-bit product: rows to bytes before it, and sums to outputs after.

#include "kernels/tensor/activation.inc.h"

// The largest magnitude that one byte will stand for: the peak, halved for as long as at most `budget` values exceed
// it.
inline float choose_range(const float* values, std::size_t count, float peak, std::size_t budget) {
  float range = peak;
  for (int halving = 0; halving < kMostHalvings; ++halving, range /= 2) {
    std::size_t above = 0;
    for (std::size_t i = 0; i < count; i += kLanes) above += count_above(magnitude(load(values + i)), splat(range / 2));
    if (above > budget) break;
  }
  return range;
}

// Rewrites the groups of a vector that hold a value beyond `range`, and lists their high parts.
inline Outlier* split_outliers(const float* values, Ints rounded, float range, std::size_t first, std::int8_t* bytes,
                               Outlier* outliers) {
  std::int32_t whole[kLanes];
  store_ints(whole, rounded);
  for (std::size_t i = 0; i < kLanes; i += kGroupBytes) {
    const auto group = portable::magnitude(portable::load(values + first + i));
    if (portable::count_above(group, portable::splat(range)) == 0) continue;
    const auto value = portable::load_ints(whole + i);
    const auto high = (value + (1 << (kOutlierShift - 1))) >> kOutlierShift;
    portable::store_bytes(bytes + first + i, value - high * (1 << kOutlierShift));
    portable::store_bytes(outliers->high, high);
    outliers++->group = static_cast<std::uint32_t>((first + i) / kGroupBytes);
  }
  return outliers;
}

// `values` is scratch. It and `bytes` have the matrix's padded width, and `outliers` has room for the budget.
RowSummary quantise_row(const PackedMatrix& matrix, const float* row, int limit, std::size_t budget, float* values,
                        std::int8_t* bytes, Outlier* outliers) {
  const std::size_t inputs = matrix.inputs, width = matrix.padded_inputs();
  const float *input_scales = matrix.input_scales(), *means = matrix.means();
  Floats peak = splat(kSmallestPeak), shared = splat(0);
  for (std::size_t i = 0; i < width; i += kLanes) {
    const Floats given = i < inputs ? load(row + i, inputs - i) : splat(0);
    const Floats value = given * load(input_scales + i);
    store(values + i, value);
    peak = max(peak, magnitude(value));
    shared = multiply_add(given, load(means + i), shared);
  }
  const float offset = sum_of(shared);
  // Any value that is not finite shows in that sum.
  if (!std::isfinite(offset)) {
    std::memset(bytes, 0, width);
    return {.scale = NAN, .offset = 0, .zero = 0, .outliers = {}};
  }
  const float range = choose_range(values, width, max_of(peak), budget);
  const Floats factor = splat(limit / range);
  Ints total = {};
  Outlier* last = outliers;
  for (std::size_t i = 0; i < width; i += kLanes) {
    const Floats value = load(values + i);
    const Ints rounded = round_to_ints(value * factor);
    total += rounded;
    store_bytes(bytes + i, rounded);
    if (count_above(magnitude(value), splat(range)) > 0) last = split_outliers(values, rounded, range, i, bytes, last);
  }
  std::int32_t sum = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) sum += total[lane];
  return {.scale = range / limit, .offset = offset, .zero = sum * kWeightZero, .outliers = {outliers, last}};
}

void finish_rows(const PackedMatrix& matrix, const Linear& linear, const Tile& tile, const RowSummary* summaries,
                 std::size_t first_row, std::size_t column) {
  using Wrapping = std::uint32_t __attribute__((vector_size(sizeof(Ints))));
  const std::size_t columns = std::min(kTileColumns, matrix.outputs - column);
  const float *scales = matrix.output_scales() + column, *biases = matrix.biases() + column;
  const float *gate = linear.gate, *residual = linear.residual;
  const Activation activation = linear.activation;
  float* output = linear.output;
  for (std::size_t row = 0; row < tile.row_count; ++row) {
    const Floats scale = splat(summaries[row].scale), offset = splat(summaries[row].offset);
    const auto zero = static_cast<std::uint32_t>(summaries[row].zero);
    const std::int32_t* sums = tile.sums + row * kTileColumns;
    const std::size_t at = (first_row + row) * matrix.outputs + column;
    for (std::size_t i = 0; i < columns; i += kLanes) {
      const Floats sum = to_floats(Ints(Wrapping(load_ints(sums + i)) - zero));
      Floats value = activate(activation, multiply_add(sum, scale * load(scales + i), load(biases + i) + offset));
      if (gate) value *= load(gate + at + i, columns - i);
      if (residual) value += load(residual + at + i, columns - i);
      store(output + at + i, value, columns - i);
    }
  }
}

void float_row(const FloatMatrix& matrix, const Linear& linear, std::size_t row) {
  const float* input = linear.input + row * matrix.inputs;
  for (std::size_t column = 0; column < matrix.outputs; ++column) {
    const float* weights = matrix.weights + column * matrix.inputs;
    Floats sums = splat(0);
    for (std::size_t i = 0; i < matrix.inputs; i += kLanes) {
      sums = multiply_add(load(input + i, matrix.inputs - i), load(weights + i, matrix.inputs - i), sums);
    }
    const std::size_t at = row * matrix.outputs + column;
    float value = activate(linear.activation, splat(sum_of(sums) + matrix.biases[column]))[0];
    if (linear.gate) value *= linear.gate[at];
    linear.output[at] = linear.residual ? value + linear.residual[at] : value;
  }
}
