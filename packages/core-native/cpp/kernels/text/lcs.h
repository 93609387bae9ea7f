// Longest common subsequences, 64 rows of the table at a time (Allison and Dix 1986; Hyyrö 2004).
// Time is O(mn / 64) and memory O(m + n), because the table is swept in stripes of 64 reference tokens.
#pragma once

#include <vector>

#include "kernels/text/text.h"

namespace steerbeam::text {

// In both functions, every symbol is below `symbol_limit`.
class Lcs {
 public:
  std::size_t length(Symbols reference, Symbols candidate, std::size_t symbol_limit);

  // ROUGE-Lsum's union: a bit for each reference token that is in its LCS with any line of the candidate. Among equally
  // long subsequences it takes the one of rouge-score's backtrace. The result is valid until the next call.
  std::span<const std::uint64_t> unite(Symbols reference, Symbols candidate, std::span<const std::uint32_t> line_ends,
                                       std::size_t symbol_limit);

 private:
  class StripeMasks;
  // One for each column: the carry from a stripe into the next.
  using Carries = std::vector<std::uint8_t>;

  std::uint64_t sweep(Symbols stripe, Symbols candidate, Carries& carries);
  std::size_t trace(Symbols reference, Symbols candidate, Carries carries, std::uint64_t* marks);
  template <bool kCarries>
  std::size_t trace_stripe(std::size_t rows, Symbols candidate, const std::uint8_t* carries, std::uint64_t& marks);

  std::vector<std::uint64_t> masks_;    // By symbol: where the stripe has it. All zero between stripes.
  std::vector<std::uint64_t> columns_;  // By column of a stripe: a zero bit at each row where the LCS grows.
  std::vector<std::uint64_t> marks_;
  Carries carries_;
};

}  // namespace steerbeam::text
