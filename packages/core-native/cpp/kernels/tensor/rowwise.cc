#include "kernels/tensor/rowwise.h"

#include "kernels/cpu/simd_convert.h"

#define STEERBEAM_KERNEL "kernels/tensor/rowwise.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {

void normalise(const Norm& norm, std::size_t rows, const float* input, float* output, Workspace& workspace) {
  const auto normalise_row = STEERBEAM_FOR_ISA(workspace.isa, normalise_row);
  workspace.for_each_row(rows, norm.width, [&](std::size_t row, std::size_t) {
    normalise_row(norm, input + row * norm.width, output + row * norm.width);
  });
}

void normalise_heads(const Norm& norm, std::size_t heads, std::size_t rows, std::size_t width, const float* input,
                     float* output, Workspace& workspace) {
  const auto normalise_row = STEERBEAM_FOR_ISA(workspace.isa, normalise_row);
  workspace.for_each_row(rows, width, [&](std::size_t row, std::size_t) {
    const float* from = input + row * width;
    float* to = output + row * width;
    Norm head = norm;
    for (std::size_t i = 0; i < heads * norm.width; i += norm.width, head.gains += norm.width)
      normalise_row(head, from + i, to + i);
    std::copy(from + heads * norm.width, from + width, to + heads * norm.width);
  });
}

void rotate(const Rotation& rotation, std::span<const std::int32_t> positions, const float* input, float* output,
            Workspace& workspace) {
  const auto rotate_head = STEERBEAM_FOR_ISA(workspace.isa, rotate_head);
  const std::size_t half = rotation.frequencies.size(), rotated = rotation.heads * rotation.head_size;
  workspace.for_each_row(positions.size(), rotation.width, [&](std::size_t row, std::size_t thread) {
    float* cosines = workspace.scratch[thread].floats.hold<float>(2 * half);
    float* sines = cosines + half;
    for (std::size_t i = 0; i < half; ++i) {
      const float angle = static_cast<float>(positions[row]) * rotation.frequencies[i];
      cosines[i] = rotation.gain * std::cos(angle);
      sines[i] = rotation.gain * std::sin(angle);
    }
    const float* from = input + row * rotation.width;
    float* to = output + row * rotation.width;
    for (std::size_t i = 0; i < rotated; i += rotation.head_size) {
      rotate_head(from + i, cosines, sines, half, to + i);
      std::copy(from + i + 2 * half, from + i + rotation.head_size, to + i + 2 * half);
    }
    std::copy(from + rotated, from + rotation.width, to + rotated);
  });
}

}  // namespace steerbeam
