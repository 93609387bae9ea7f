#include "kernels/tensor/packed_matrix.h"

#include <stdexcept>
#include <vector>

#include "kernels/cpu/simd_convert.h"

namespace steerbeam {
namespace {

using namespace portable;

constexpr std::size_t kMostInputs = kMostRuns * kRunBytes;
constexpr std::size_t kMostOutputs = 1 << 24;

float peak_of(std::span<const float> row) { return std::max(largest_magnitude(row.data(), row.size()), 1e-20f); }

// The weights of a matrix, less their spikes, as they are rounded: centred and with even columns.
class EvenRows {
 public:
  EvenRows(const PackedMatrix& shape, const float* weights, std::vector<Spike> left_out)
      : means(shape.padded_inputs()),
        scales(shape.padded_inputs(), 1),
        spikes(std::move(left_out)),
        inputs_(shape.inputs),
        weights_(weights),
        row_(shape.padded_inputs()),
        factors_(scales) {
    for (Spike& spike : spikes) spike.weight = weights[spike.output * inputs_ + spike.input];
    std::vector<float> sums(means.size()), squares(means.size());
    for (std::size_t output = 0; output < shape.outputs; ++output) {
      const auto row = (*this)[output];
      for (std::size_t i = 0; i < row.size(); ++i) sums[i] += row[i];
    }
    for (std::size_t i = 0; i < inputs_; ++i) means[i] = sums[i] / shape.outputs;
    // A column's scale is its root mean square, once every row is scaled to a peak of 1.
    for (std::size_t output = 0; output < shape.outputs; ++output) {
      const auto row = (*this)[output];
      const float factor = 1 / peak_of(row);
      for (std::size_t i = 0; i < row.size(); ++i) squares[i] += (row[i] * factor) * (row[i] * factor);
    }
    for (std::size_t i = 0; i < scales.size(); ++i) {
      scales[i] = std::max(std::sqrt(squares[i] / shape.outputs), 1e-10f);
      factors_[i] = 1 / scales[i];
    }
  }

  // It is padded with zeros, and lasts until the next call.
  std::span<float> operator[](std::size_t output) {
    for (std::size_t i = 0; i < row_.size(); i += kLanes) {
      const Floats weights = i < inputs_ ? load(weights_ + output * inputs_ + i, inputs_ - i) : splat(0);
      store(&row_[i], (weights - load(&means[i])) * load(&factors_[i]));
    }
    for (const Spike& spike : std::ranges::equal_range(spikes, output, {}, &Spike::output))
      row_[spike.input] = -means[spike.input] * factors_[spike.input];
    return row_;
  }

  std::vector<float> means, scales;
  std::vector<Spike> spikes;

 private:
  std::size_t inputs_;
  const float* weights_;
  std::vector<float> row_, factors_;
};

EvenRows without_spikes(const PackedMatrix& shape, const float* weights) {
  EvenRows whole(shape, weights, {});
  std::vector<float> peaks(shape.outputs);
  for (std::size_t output = 0; output < shape.outputs; ++output) peaks[output] = peak_of(whole[output]);
  SpikeChoice choice(std::move(peaks));
  for (std::size_t output = 0; output < shape.outputs; ++output)
    if (choice.may_have(output)) choice.consider(output, whole[output].first(shape.inputs));
  auto spikes = choice.best(most_spikes(shape.outputs, shape.inputs));
  return spikes.empty() ? whole : EvenRows(shape, weights, std::move(spikes));
}

}  // namespace

PackedMatrix::PackedMatrix(std::size_t output_count, std::size_t input_count, std::size_t bits)
    : outputs(output_count), inputs(input_count), nibbles(bits == 4) {
  if (outputs == 0 || outputs > kMostOutputs || inputs == 0 || inputs > kMostInputs) {
    throw std::invalid_argument("A matrix must have 1 to 16,777,216 outputs and 1 to 65,536 inputs.");
  }
  if (bits != 8 && bits != 4) throw std::invalid_argument("A matrix's weights must have 8 bits or 4.");
}

void PackedMatrix::attach(const std::byte* memory) {
  data = memory;
  spikes = Spikes({stored_spikes(), most_spikes(outputs, inputs)}, outputs, inputs);
}

void pack_matrix(const PackedMatrix& shape, std::span<const float> weights, std::span<const float> biases,
                 std::byte* packed) {
  PackedMatrix matrix = shape;
  matrix.data = packed;
  std::memset(packed, 0, matrix.bytes());
  const auto writable = [&](const void* part) { return packed + (static_cast<const std::byte*>(part) - packed); };
  const auto write = [&](const void* part, const auto& values) {
    std::ranges::copy(std::as_bytes(std::span(values)), writable(part));
  };
  EvenRows rows = without_spikes(shape, weights.data());
  write(matrix.input_scales(), rows.scales);
  write(matrix.means(), rows.means);
  write(matrix.biases(), biases);
  write(matrix.stored_spikes(), rows.spikes);

  // An error comes out multiplied by its column's scale.
  std::vector<float> importance = rows.scales, output_scales(shape.padded_outputs()), zeros(shape.padded_inputs());
  for (float& each : importance) each *= each;
  std::vector<std::uint8_t> bytes(shape.padded_inputs());
  std::vector<std::byte> wide(shape.wide_panel_bytes());
  std::vector<std::uint16_t> allowances;
  for (std::size_t first = 0; first < shape.padded_outputs(); first += kPanelColumns) {
    std::byte* panel = writable(matrix.panels()) + first / kPanelColumns * shape.panel_bytes();
    for (std::size_t output = first; output < first + kPanelColumns; ++output) {
      const std::span<float> row = output < shape.outputs ? rows[output] : zeros;
      const std::size_t column = (output - first) * kGroupBytes;
      output_scales[output] = peak_of(row) / 127;
      const Floats factor = splat(1 / output_scales[output]);
      if (shape.nibbles) {
        std::vector<float> levels(row.size());
        for (std::size_t i = 0; i < row.size(); i += kLanes)
          store(&levels[i], load(&row[i]) * factor + splat(kWeightZero));
        pack_nibbles(levels, importance.data(), panel + column, bytes.data());
      } else {
        for (std::size_t i = 0; i < row.size(); i += kLanes)
          store_bytes(reinterpret_cast<std::int8_t*>(&bytes[i]), round_to_ints(load(&row[i]) * factor) ^ kWeightZero);
      }
      for (std::size_t i = 0; i < row.size(); i += kGroupBytes)
        std::memcpy(&wide[i * kPanelColumns + column], &bytes[i], kGroupBytes);
    }
    if (!shape.nibbles) write(panel, wide);
    for (std::size_t run = 0; run < shape.runs(); ++run)
      allowances.push_back(allowance_of(&wide[run * kRunBytes * kPanelColumns]));
  }
  write(matrix.output_scales(), output_scales);
  write(matrix.allowances(), allowances);
}

}  // namespace steerbeam
