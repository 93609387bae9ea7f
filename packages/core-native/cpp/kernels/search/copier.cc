#include "kernels/search/copier.h"

#include <numeric>
#include <stdexcept>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/simd.h"
#include "kernels/search/edited_row.h"

#define STEERBEAM_KERNEL "kernels/search/copier.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

// Whole vectors on every instruction set.
std::size_t padded(std::size_t tokens) { return round_up(tokens, 16); }

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <typename T>
double dot(std::span<const float> values, const T* weights) {
  return std::inner_product(values.begin(), values.end(), weights, 0.0);
}

// log(e^a + e^b), of which one may be -infinity.
double log_add(double a, double b) { return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))); }

double log_sum_exp(std::span<const float> logits, Isa isa) { return EditedRow(logits, {}, isa).log_sum_exp(); }

}  // namespace

Copier::Copier(const CopySource& source, std::span<const float> gate)
    : tokens_(source.tokens.begin(), source.tokens.end()), heads_(source.heads), gate_(gate.begin(), gate.end()) {
  const std::size_t count = tokens_.size();
  require(count > 0 && heads_ > 0, "Copying needs a source, and attention to it.");
  width_ = source.states.size() / count;
  head_size_ = source.memory.size() / (2 * count * heads_);
  const std::size_t key_width = heads_ * head_size_;
  require(source.states.size() == count * width_ && source.memory.size() == 2 * count * key_width,
          "The states and the memory must have a row for each token.");
  require(gate.empty() || gate.size() == 3 * width_ + 1, "The gate does not fit the model's width.");

  by_token_.resize(count);
  std::iota(by_token_.begin(), by_token_.end(), 0);
  std::ranges::stable_sort(by_token_, {}, [&](std::size_t place) { return tokens_[place]; });
  keys_.resize(key_width * padded(count));
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < key_width; ++j)
      keys_[j * padded(count) + i] = source.scale * source.memory[2 * i * key_width + j];
    if (!gate.empty()) votes_.push_back(dot(source.states.subspan(i * width_, width_), &gate[width_]));
  }
  if (gate.empty()) states_.assign(source.states.begin(), source.states.end());
}

std::vector<float> Copier::attention(const DecoderRow& row, Isa isa) const {
  require(row.query.size() == heads_ * head_size_ && row.state.size() == width_ && row.input.size() == width_,
          "The decoder's row does not fit the source.");
  const std::size_t stride = padded(tokens_.size());
  std::vector<float> scores(stride), shares(stride);
  for (std::size_t first = 0; first < row.query.size(); first += head_size_) {
    STEERBEAM_FOR_ISA(isa, add_attention)
    (row.query.subspan(first, head_size_), &keys_[first * stride], tokens_.size(), stride, 1.0f / heads_, scores.data(),
     shares.data());
  }
  shares.resize(tokens_.size());
  return shares;
}

void Copier::mix(const DecoderRow& row, std::span<float> logits, Isa isa) const {
  require(!gate_.empty(), "Mixing needs a gate.");
  const std::vector<float> shares = attention(row, isa);
  const double odds =
      dot(row.state, &gate_[0]) + dot(shares, votes_.data()) + dot(row.input, &gate_[2 * width_]) + gate_.back();
  const double log_generate = -log_add(0, -odds), log_copy = -log_add(0, odds);

  const auto shift = static_cast<float>(log_generate - log_sum_exp(logits, isa));
  for (float& logit : logits) logit += shift;
  for (auto place = by_token_.begin(); place != by_token_.end();) {
    const TokenId token = tokens_[*place];
    require(static_cast<std::size_t>(token) < logits.size(), "A token of the source is not one that the decoder has.");
    double share = 0;
    for (; place != by_token_.end() && tokens_[*place] == token; ++place) share += shares[*place];
    if (share > 0) logits[token] = static_cast<float>(log_add(logits[token], log_copy + std::log(share)));
  }
}

void Copier::observe(const DecoderRow& row, std::span<const float> logits, TokenId next, Isa isa,
                     std::vector<float>& observed) const {
  require(gate_.empty(), "A copier with a gate does not observe.");
  require(static_cast<std::size_t>(next) < logits.size(), "A token to observe is not one that the decoder has.");
  const std::vector<float> shares = attention(row, isa);
  std::vector<float> attended(width_);
  float share = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    for (std::size_t j = 0; j < width_; ++j) attended[j] += shares[i] * states_[i * width_ + j];
    if (tokens_[i] == next) share += shares[i];
  }
  for (const auto part : {row.state, std::span<const float>(attended), row.input})
    observed.insert(observed.end(), part.begin(), part.end());
  observed.insert(observed.end(), {static_cast<float>(logits[next] - log_sum_exp(logits, isa)), share});
}

}  // namespace steerbeam
