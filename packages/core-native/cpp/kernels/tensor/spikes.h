// Weights that stay floats in a rounded matrix.
//
// A trained model has a few outputs with a weight hundreds of times their others. Rounded with it, those others would
// all become 0 or 1. In BART-large that is nine tenths of all the harm that rounding does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace steerbeam {

struct Spike {
  std::uint32_t output;
  std::uint32_t input;
  float weight;
};

// One in 16,384 weights costs about a hundredth of a product's time.
constexpr std::size_t most_spikes(std::size_t outputs, std::size_t inputs) { return 16 + outputs * inputs / 16384; }

// Chooses those whose removal lowers their outputs' peaks, and so the steps of their rounding, the most.
class SpikeChoice {
 public:
  // `peaks` has each output's largest magnitude.
  explicit SpikeChoice(std::vector<float> peaks);

  bool may_have(std::size_t output) const;
  // The row as it would be rounded. Outputs come in order.
  void consider(std::size_t output, std::span<const float> row);
  // In order of their outputs, with no weights yet.
  std::vector<Spike> best(std::size_t most) const;

 private:
  struct Contender {
    std::uint32_t output;
    std::vector<std::uint32_t> inputs;  // Of its largest weights, the largest first.
    std::vector<float> squares;
  };

  std::vector<float> peaks_;
  float usual_peak_;
  std::vector<Contender> contenders_;
};

// A matrix's spikes, ready for use. It holds a copy, since the kernel trusts them as indices.
class Spikes {
 public:
  Spikes() = default;
  // Those with a weight of 0 are padding. Throws std::invalid_argument for one that is out of place.
  Spikes(std::span<const Spike> stored, std::size_t outputs, std::size_t inputs);

  // Those that have any, ascending.
  std::span<const std::uint32_t> outputs() const { return outputs_; }
  // What the spikes add to each of `outputs()`, for one row of the input.
  void multiply(const float* row, float* sums) const;

 private:
  std::vector<std::uint32_t> outputs_;
  std::vector<Spike> spikes_;  // `output` is a place in `outputs_`.
};

}  // namespace steerbeam
