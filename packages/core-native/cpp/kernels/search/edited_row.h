// A read-only row of logits seen through a query's sparse edits and its mask.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "kernels/cpu/isa.h"
#include "kernels/search/query.h"

namespace steerbeam {

constexpr std::size_t kBlock = 256;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

struct BlockSummary {
  float max;
  float sum;  // Of exp((logit - max) * scale).
};

struct Scored {
  TokenId token;
  double score;
};

// Best first; the lower token on a tie.
inline bool outranks(const Scored& a, const Scored& b) {
  return a.score != b.score ? a.score > b.score : a.token < b.token;
}

// One pass over the row, at construction, notes each block's maximum and sum of exponentials, leaving out the edited
// tokens. Ranking then reads only the few blocks that can hold a winner. Keeping the edited tokens apart also keeps the
// remaining mass exact when a ban takes nearly all of it.
class EditedRow {
 public:
  // Throws std::domain_error if the row holds NaN or +infinity, or nothing finite.
  EditedRow(std::span<const float> logits, const Query& query, Isa isa);

  std::size_t size() const { return logits_.size(); }
  double log_sum_exp() const { return log_sum_exp_; }
  double log_prob(TokenId token) const { return logits_[token] - log_sum_exp_; }
  double score(TokenId token) const;

  // log of the sum of exp(score / temperature).
  double log_mass(double temperature) const;

  // The `count` best that are possible, best first. With `ties`, also those equal to the last.
  std::vector<Scored> best(std::size_t count, bool ties = false) const;

  // Calls visit(token, score) for each possible token whose score is at least floor(), which may rise between calls.
  template <typename Floor, typename Visit>
  void for_each_above(Floor floor, Visit visit) const {
    for (const Scored& each : edited_) {
      if (each.score > kImpossible && each.score >= floor()) visit(each.token, each.score);
    }
    float copy[kBlock];
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      if (blocks_[block].max - offset_ < floor()) continue;
      const float* values = unedited(block, copy);
      for (std::size_t i = 0; i < kBlock; ++i) {
        const double value = values[i] - offset_;
        if (value >= floor() && value > kImpossible) visit(static_cast<TokenId>(block * kBlock + i), value);
      }
    }
  }

 private:
  // The block's logits, with -infinity for edited and masked tokens and past the row's end. Uses `copy` only if needed.
  const float* unedited(std::size_t block, float* copy) const;
  std::vector<BlockSummary> summarise(float scale) const;

  std::span<const float> logits_;
  Isa isa_;
  const Query* masked_ = nullptr;  // The query, if it has a mask. It outlives the row.
  std::vector<Scored> edited_;     // Ascending by token.
  std::vector<BlockSummary> blocks_;
  double log_sum_exp_ = 0;
  double offset_ = 0;  // An unedited token's score is its logit less this.
};

}  // namespace steerbeam
