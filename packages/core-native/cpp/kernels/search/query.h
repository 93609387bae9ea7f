// What a search asks about one row of logits, and the answer. `src/select.ts` documents each field, and holds the other
// half of the packed forms in which they cross between threads.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace steerbeam {

using TokenId = std::int32_t;

struct Edit {
  TokenId token;
  bool penalised;
  double bias;  // -infinity bans the token.
};

struct Query {
  std::int32_t row = 0;     // Or -1 less a shelf, to ask about the logits that lie there.
  std::int32_t shelf = -1;  // If set, the row is put there, and its answer is empty.
  std::int32_t count = 0;
  bool normalise = false;
  double penalty = 1;
  bool sample = false;
  double temperature = 1;
  std::int32_t top_k = 0;
  double top_p = 1;
  double min_p = 0;
  double typical_p = 1;
  std::int32_t keep = 1;
  std::uint64_t seed = 0;
  std::vector<Edit> edits;  // Ascending by token, each token once.
  std::vector<TokenId> scored;
  std::shared_ptr<const std::vector<std::uint32_t>> mask;  // A bit for each token, or null to allow all.

  bool allows(std::size_t token) const { return !mask || ((*mask)[token / 32] >> token % 32 & 1); }
};

struct Candidate {
  TokenId token;
  double score;
  double log_prob;
  double key;
};

struct Answer {
  double log_sum_exp = 0;
  double log_mass = 0;
  std::vector<Candidate> ranked;
  std::vector<Candidate> scored;
};

// Throws std::invalid_argument for anything malformed or out of range.
std::vector<Query> unpack_queries(std::span<const double> packed, std::size_t rows, std::size_t vocabulary,
                                  std::size_t shelves = 0);

void pack_answer(const Answer& answer, std::vector<double>& packed);

}  // namespace steerbeam
