// A linear layer in whole numbers: output = activation(input * weights' + biases) * gate + residual.
//
// Each row of the input is rounded with a scale of its own. Transformers' rows often hold a few values far larger than
// the rest, which would leave the rest a handful of levels. So the scale is set by the rest, and those few get a second
// byte.
#pragma once

#include <string_view>

#include "kernels/tensor/packed_matrix.h"
#include "kernels/tensor/workspace.h"

namespace steerbeam {

enum class Activation { kNone, kRelu, kGelu, kGeluTanh, kGeluSigmoid, kSilu, kTanh };

// Throws std::invalid_argument for an unknown name.
Activation activation_named(std::string_view name);

struct Linear {
  std::size_t rows;
  const float* input;  // [rows, inputs]
  float* output;       // [rows, outputs]
  Activation activation = Activation::kNone;
  const float* gate = nullptr;      // Like the output, or null.
  const float* residual = nullptr;  // Like the output, or null.
  bool wide = false;                // Whether the input is known for its outliers, so that more may take a second byte.
};

// Starts loading what the end of a tile will read and write.
inline void prefetch_outputs(const Linear& linear, std::size_t outputs, std::size_t first, std::size_t count,
                             std::size_t column) {
  const std::size_t columns = std::min(kTileColumns, outputs - column);
  for (const float* values : std::initializer_list<const float*>{linear.output, linear.gate, linear.residual}) {
    if (!values) continue;
    for (std::size_t row = first; row < first + count; ++row) prefetch(values + row * outputs + column, columns);
  }
}

void apply_linear(const PackedMatrix& matrix, const Linear& linear, Workspace& workspace);

// Has the idle threads start on their shares of a matrix that a product will soon read.
void expect_matrix(const PackedMatrix& matrix, Workspace& workspace);

}  // namespace steerbeam
