// The vector loops of float_linear.cc.

#include "kernels/tensor/activation.inc.h"

// `sums` is [count, kTileColumns]. The slices before the last add up in `earlier`, which has the same shape.
void add_slice(const float* sums, std::size_t count, float* earlier) {
  for (std::size_t i = 0; i < count * kTileColumns; i += kLanes) store(earlier + i, load(earlier + i) + load(sums + i));
}

void finish_floats(const FloatMatrix& matrix, const Linear& linear, const float* sums, std::size_t first_row,
                   std::size_t count, std::size_t column) {
  constexpr std::size_t kVectors = kTileColumns / kLanes;
  const std::size_t columns = std::min(kTileColumns, matrix.outputs - column);
  for (std::size_t row = first_row; row < first_row + count; ++row, sums += kTileColumns) {
    const std::size_t at = row * matrix.outputs + column;
    Floats values[kVectors];
    for (std::size_t v = 0, i = 0; v < kVectors; ++v, i += kLanes)
      values[v] = i < columns ? load(sums + i) + load(matrix.biases + column + i, columns - i) : splat(0);
    activate(linear.activation, values);
    for (std::size_t v = 0, i = 0; i < columns; ++v, i += kLanes) {
      if (linear.gate) values[v] *= load(linear.gate + at + i, columns - i);
      if (linear.residual) values[v] += load(linear.residual + at + i, columns - i);
      store(linear.output + at + i, values[v], columns - i);
    }
  }
}
