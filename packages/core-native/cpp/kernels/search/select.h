// From a row of logits to a few candidates: log-softmax, sparse edits, then ranking or drawing.
#pragma once

#include <optional>
#include <span>

#include "kernels/search/edited_row.h"

namespace steerbeam {

// `logits` is the query's row, [vocabulary]. Throws std::domain_error if it holds NaN or +infinity.
Answer select(std::span<const float> logits, const Query& query, Isa isa);

// What a device sends back of a row, once it has applied a query's edits.
struct Excerpt {
  struct Token {
    TokenId token;
    double score;
    double logit;
  };

  std::size_t vocabulary;
  double log_sum_exp;
  double log_mass;
  double tempered_log_mass;        // Of the scores over the query's temperature.
  std::vector<Token> best = {};    // By score or, where `draws_from_all`, by score plus noise. In any order.
  std::vector<Token> scored = {};  // The query's.
};

// The answer that the whole row would give, or nothing if that takes more of its best tokens.
std::optional<Answer> select(const Excerpt& excerpt, const Query& query);

// A count of best tokens that is nearly always enough.
std::size_t usual_excerpt(const Query& query);

// Whether the query samples with no filter, so that a token of any rank may be drawn.
bool draws_from_all(const Query& query);
// Each token's noise, times the temperature.
void write_noise(const Query& query, std::span<float> noise);

}  // namespace steerbeam
