// A linear layer in 8 bits: output = activation(input * weights' + biases) * gate + residual.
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

void apply_linear(const PackedMatrix& matrix, const Linear& linear, Workspace& workspace);

// Weights that are not rounded, for products too small to gain from it, such as a classifier's head.
struct FloatMatrix {
  std::size_t outputs;
  std::size_t inputs;
  const float* weights;  // [outputs, inputs]
  const float* biases;   // [outputs]
};

void apply_linear(const FloatMatrix& matrix, const Linear& linear, Workspace& workspace);

}  // namespace steerbeam
