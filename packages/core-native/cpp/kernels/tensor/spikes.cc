#include "kernels/tensor/spikes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace steerbeam {
namespace {

constexpr std::size_t kMostOfAnOutput = 32;

float median(std::vector<float> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

SpikeChoice::SpikeChoice(std::vector<float> peaks) : peaks_(std::move(peaks)) {
  std::ranges::replace_if(peaks_, [](float peak) { return !std::isfinite(peak); }, 0.0f);
  usual_peak_ = median(peaks_);
}

bool SpikeChoice::may_have(std::size_t output) const { return peaks_[output] > 1.4f * usual_peak_; }

void SpikeChoice::consider(std::size_t output, std::span<const float> row) {
  if (!std::ranges::all_of(row, [](float weight) { return std::isfinite(weight); })) return;
  std::vector<std::uint32_t> inputs(row.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  const auto end = inputs.begin() + std::min(row.size(), kMostOfAnOutput + 1);
  std::ranges::partial_sort(inputs, end, {}, [&](std::uint32_t i) { return std::pair(-std::abs(row[i]), i); });
  Contender contender{static_cast<std::uint32_t>(output), {inputs.begin(), end}, {}};
  for (const std::uint32_t i : contender.inputs) contender.squares.push_back(row[i] * row[i]);
  contenders_.push_back(std::move(contender));
}

std::vector<Spike> SpikeChoice::best(std::size_t most) const {
  // An output's error grows with the square of its peak. A spike must save as much as a usual output has, or more.
  for (double price = std::max<double>(double(usual_peak_) * usual_peak_, 1e-40);; price *= 1.5) {
    std::vector<Spike> spikes;
    for (const auto& [output, inputs, squares] : contenders_) {
      std::size_t count = 0;
      for (std::size_t more = 1; more < squares.size(); ++more)
        if (squares[more] + price * more < squares[count] + price * count) count = more;
      for (std::size_t i = 0; i < count; ++i) spikes.push_back({output, inputs[i], 0});
    }
    if (spikes.size() <= most) return spikes;
  }
}

Spikes::Spikes(std::span<const Spike> stored, std::size_t outputs, std::size_t inputs) {
  for (const Spike spike : stored) {
    if (spike.weight == 0) continue;
    if (spike.output >= outputs || spike.input >= inputs || (!outputs_.empty() && spike.output < outputs_.back()))
      throw std::invalid_argument("A matrix's spikes are out of place.");
    if (outputs_.empty() || spike.output != outputs_.back()) outputs_.push_back(spike.output);
    spikes_.push_back({static_cast<std::uint32_t>(outputs_.size() - 1), spike.input, spike.weight});
  }
}

void Spikes::multiply(const float* row, float* sums) const {
  std::fill_n(sums, outputs_.size(), 0.0f);
  for (const Spike& spike : spikes_) sums[spike.output] += row[spike.input] * spike.weight;
}

}  // namespace steerbeam
