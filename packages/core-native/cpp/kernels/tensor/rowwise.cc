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

void rotate(const Rotation& rotation, std::span<const std::int32_t> positions, const float* input, float* output,
            Workspace& workspace) {
  const auto rotate_head = STEERBEAM_FOR_ISA(workspace.isa, rotate_head);
  const std::size_t half = rotation.frequencies.size(), rotated = rotation.heads * 2 * half;
  workspace.for_each_row(positions.size(), rotation.width, [&](std::size_t row, std::size_t thread) {
    float* cosines = workspace.scratch[thread].floats.hold<float>(2 * half);
    float* sines = cosines + half;
    for (std::size_t i = 0; i < half; ++i) {
      const float angle = static_cast<float>(positions[row]) * rotation.frequencies[i];
      cosines[i] = std::cos(angle);
      sines[i] = std::sin(angle);
    }
    const float* from = input + row * rotation.width;
    float* to = output + row * rotation.width;
    for (std::size_t i = 0; i < rotated; i += 2 * half) rotate_head(from + i, cosines, sines, half, to + i);
    std::copy(from + rotated, from + rotation.width, to + rotated);
  });
}

}  // namespace steerbeam
