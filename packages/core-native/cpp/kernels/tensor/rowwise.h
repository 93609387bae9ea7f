// Operations on each row by itself.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/tensor/workspace.h"

namespace steerbeam {

struct Norm {
  std::size_t width;
  const float* gains;
  const float* biases;  // Or null.
  float epsilon;
  bool centred;  // Layer norm subtracts the mean; RMS norm does not.
};

// input, output: [rows, norm.width].
void normalise(const Norm& norm, std::size_t rows, const float* input, float* output, Workspace& workspace);

// RMS norm of each of a row's first `heads` heads, which are `norm.width` wide and each have their own gains.
// input, output: [rows, width].
void normalise_heads(const Norm& norm, std::size_t heads, std::size_t rows, std::size_t width, const float* input,
                     float* output, Workspace& workspace);

// Rotary positions: in each of a row's first `heads` heads, dimensions i and i + frequencies.size() turn as a pair, and
// are multiplied by the gain. Any after those stay as they are.
struct Rotation {
  std::size_t width;
  std::size_t heads;
  std::size_t head_size;
  std::span<const float> frequencies;  // In radians for each position.
  float gain;
};

// input, output: [positions.size(), rotation.width].
void rotate(const Rotation& rotation, std::span<const std::int32_t> positions, const float* input, float* output,
            Workspace& workspace);

}  // namespace steerbeam
