#include "kernels/tensor/packed_matrix.h"

#include <stdexcept>
#include <vector>

#include "kernels/cpu/simd_convert.h"

namespace steerbeam {
namespace {

using namespace portable;

constexpr std::size_t kMostInputs = kMostRuns * kRunBytes;
constexpr std::size_t kMostOutputs = 1 << 24;
constexpr float kTiny = 1e-20f;

std::vector<float> column_means(const PackedMatrix& shape, const float* weights) {
  std::vector<float> means(shape.padded_inputs());
  for (std::size_t output = 0; output < shape.outputs; ++output) {
    for (std::size_t i = 0; i < shape.inputs; ++i) means[i] += weights[output * shape.inputs + i];
  }
  for (float& mean : means) mean /= shape.outputs;
  return means;
}

// The root mean square of each centred column, once every row is scaled to a peak of 1.
std::vector<float> column_scales(const PackedMatrix& shape, const float* weights, const std::vector<float>& means) {
  std::vector<float> scales(shape.padded_inputs()), row(shape.inputs);
  for (std::size_t output = 0; output < shape.outputs; ++output) {
    for (std::size_t i = 0; i < shape.inputs; ++i) row[i] = weights[output * shape.inputs + i] - means[i];
    const float factor = 1 / std::max(largest_magnitude(row.data(), row.size()), kTiny);
    for (std::size_t i = 0; i < shape.inputs; ++i) scales[i] += (row[i] * factor) * (row[i] * factor);
  }
  for (float& scale : scales) scale = std::max(std::sqrt(scale / shape.outputs), 1e-10f);
  return scales;
}

}  // namespace

PackedMatrix::PackedMatrix(std::size_t output_count, std::size_t input_count, const std::byte* memory)
    : outputs(output_count), inputs(input_count), data(memory) {
  if (outputs == 0 || outputs > kMostOutputs || inputs == 0 || inputs > kMostInputs) {
    throw std::invalid_argument("A matrix must have 1 to 16,777,216 outputs and 1 to 65,536 inputs.");
  }
}

void pack_matrix(const PackedMatrix& shape, std::span<const float> weights, std::span<const float> biases,
                 std::byte* packed) {
  const PackedMatrix matrix(shape.outputs, shape.inputs, packed);
  const auto writable = [&](const void* part) { return packed + (static_cast<const std::byte*>(part) - packed); };
  const std::vector<float> means = column_means(shape, weights.data());
  const std::vector<float> input_scales = column_scales(shape, weights.data(), means);
  std::vector<float> output_scales(shape.padded_outputs()), padded_biases(shape.padded_outputs());
  std::ranges::copy(biases, padded_biases.begin());
  std::memset(writable(matrix.panels()), kWeightZero, shape.padded_outputs() * shape.padded_inputs());

  static_assert(kLanes == kGroupBytes);
  std::vector<float> row(shape.padded_inputs());
  for (std::size_t output = 0; output < shape.outputs; ++output) {
    for (std::size_t i = 0; i < shape.inputs; i += kLanes) {
      store(&row[i],
            (load(&weights[output * shape.inputs + i], shape.inputs - i) - load(&means[i])) / load(&input_scales[i]));
    }
    const float scale = std::max(largest_magnitude(row.data(), row.size()), kTiny) / 127;
    std::byte* column =
        writable(matrix.panels()) + output / kPanelColumns * shape.panel_bytes() + output % kPanelColumns * kGroupBytes;
    for (std::size_t i = 0; i < shape.inputs; i += kLanes) {
      const Floats value = load(&row[i]) * splat(1 / scale);
      store_bytes(reinterpret_cast<std::int8_t*>(column + i * kPanelColumns), round_to_ints(value) ^ kWeightZero);
    }
    output_scales[output] = scale;
  }
  const auto write = [&](const float* part, const std::vector<float>& values) {
    std::memcpy(writable(part), values.data(), values.size() * sizeof(float));
  };
  write(matrix.input_scales(), input_scales);
  write(matrix.means(), means);
  write(matrix.output_scales(), output_scales);
  write(matrix.biases(), padded_biases);

  std::byte* next = writable(matrix.allowances());
  std::fill(next, packed + matrix.bytes(), std::byte{});
  for (std::size_t panel = 0; panel < shape.padded_outputs() / kPanelColumns; ++panel) {
    for (std::size_t run = 0; run < shape.runs(); ++run, next += sizeof(std::uint16_t)) {
      const std::uint16_t allowance =
          allowance_of(matrix.panels() + panel * shape.panel_bytes() + run * kRunBytes * kPanelColumns);
      std::memcpy(next, &allowance, sizeof allowance);
    }
  }
}

}  // namespace steerbeam
