// A linear layer's weights in 8 or 4 bits, laid out for tile.h. The layout is the same for every instruction set, and
// is stored in the cache: a change here needs a new version of the native graphs.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/cpu/memory.h"
#include "kernels/tensor/nibbles.h"
#include "kernels/tensor/runs.h"
#include "kernels/tensor/spikes.h"

namespace steerbeam {

// Weights are stored unsigned, which is the side that the CPU's byte products want it on.
constexpr int kWeightZero = 128;

// weight[output, input] is about (byte - kWeightZero) * output_scales[output] * input_scales[input] + means[input].
//
// The means are what all outputs share, such as the large common part of GPT-2's embeddings, and stay in floats. The
// input scales even out the columns before rounding, and are moved onto the activations. A trained model tends to
// meet its largest activations with its smallest weights, so both sides round better for it. A spike is added to
// that.
class PackedMatrix {
 public:
  // Throws std::invalid_argument for a size of 0, one so large that a sum could overflow, or other bits than 8 and 4.
  PackedMatrix(std::size_t output_count, std::size_t input_count, std::size_t bits);

  // Takes `bytes()` bytes from `pack_matrix`. Throws std::invalid_argument if their spikes are out of place.
  void attach(const std::byte* memory);

  std::size_t padded_outputs() const { return round_up(outputs, kTileColumns); }
  std::size_t padded_inputs() const { return round_up(inputs, nibbles ? kSpanInputs : 16); }
  // As it is stored, and in bytes.
  std::size_t panel_bytes() const { return nibbles ? padded_inputs() / kSpanInputs * kSpanBytes : wide_panel_bytes(); }
  std::size_t wide_panel_bytes() const { return padded_inputs() * kPanelColumns; }
  std::size_t runs() const { return padded_inputs() / kRunBytes; }
  std::size_t bytes() const {
    return 2 * (padded_outputs() + padded_inputs()) * sizeof(float) + weight_bytes() + allowance_bytes() +
           most_spikes(outputs, inputs) * sizeof(Spike);
  }

  const float* input_scales() const { return reinterpret_cast<const float*>(data); }
  const float* means() const { return input_scales() + padded_inputs(); }
  const float* output_scales() const { return means() + padded_inputs(); }
  const float* biases() const { return output_scales() + padded_outputs(); }
  const std::byte* panels() const { return reinterpret_cast<const std::byte*>(biases() + padded_outputs()); }
  // [panels, runs]
  const std::uint16_t* allowances() const { return reinterpret_cast<const std::uint16_t*>(panels() + weight_bytes()); }
  const Spike* stored_spikes() const {
    return reinterpret_cast<const Spike*>(panels() + weight_bytes() + allowance_bytes());
  }

  std::size_t outputs;
  std::size_t inputs;
  bool nibbles;
  const std::byte* data = nullptr;
  Spikes spikes;

 private:
  std::size_t weight_bytes() const { return padded_outputs() / kPanelColumns * panel_bytes(); }
  std::size_t allowance_bytes() const {
    return round_up(padded_outputs() / kPanelColumns * runs() * sizeof(std::uint16_t), kCacheLine);
  }
};

// weights: [outputs, inputs]. biases: [outputs], or empty. Writes `shape.bytes()` bytes, the same on every CPU.
void pack_matrix(const PackedMatrix& shape, std::span<const float> weights, std::span<const float> biases,
                 std::byte* packed);

}  // namespace steerbeam
