// The pointer-generator mixture (See et al., 2017; Mao et al., 2021) over one source:
//
//   P(w) = g * P_model(w) + (1 - g) * (the attention on the source's tokens that are w)
//   g    = sigmoid(gate . [decoder's state; attended source state; decoder's input; 1])
//
// The attention is the last cross-attention's, averaged over its heads. It is worked out here from that layer's queries
// and keys, so no graph has to compute or keep it for inputs that do not copy.
#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/isa.h"
#include "kernels/search/query.h"

namespace steerbeam {

struct CopySource {
  std::span<const TokenId> tokens;
  std::span<const float> states;  // The encoder's, [tokens, width].
  std::span<const float> memory;  // The last cross-attention's keys and then its values, [tokens, 2, heads, head size].
  std::size_t heads;
  float scale;  // Of a product of a query and a key.
};

// What the decoder computed for one row.
struct DecoderRow {
  std::span<const float> query;  // Of the last cross-attention, [heads, head size].
  std::span<const float> state;  // What the output layer reads, [width].
  std::span<const float> input;  // What the first layer reads, [width].
};

// Sizes that do not fit each other throw std::invalid_argument.
class Copier {
 public:
  // `gate` is [3 * width + 1], or empty for a copier that only observes.
  Copier(const CopySource& source, std::span<const float> gate);

  // Replaces the row's logits with the mixture's log-probabilities.
  void mix(const DecoderRow& row, std::span<float> logits, Isa isa) const;

  // Appends what a gate learns from: its 3 * width inputs, the model's log-probability of `next`, and the attention on
  // the source's tokens that are `next`.
  void observe(const DecoderRow& row, std::span<const float> logits, TokenId next, Isa isa,
               std::vector<float>& observed) const;

 private:
  // [tokens]
  std::vector<float> attention(const DecoderRow& row, Isa isa) const;

  std::vector<TokenId> tokens_;
  std::vector<std::size_t> by_token_;  // Places in the source, with those of one token together.
  std::size_t width_;
  std::size_t heads_;
  std::size_t head_size_;
  std::vector<float> keys_;  // [heads, head size, padded tokens], with the scale multiplied in.
  std::vector<float> gate_;
  std::vector<double> votes_;  // With a gate: its product with each token's state.
  std::vector<float> states_;  // Without one.
};

}  // namespace steerbeam
