// Rules over characters that may call one another, and what each of their states needs in order to finish.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/grammar/characters.h"

namespace steerbeam {

// `src/grammar.ts` documents the fields.
struct Edge {
  enum Kind : std::int32_t { kCharacter, kSkip, kCall };

  std::int32_t from;
  std::int32_t to;
  Kind kind;
  std::int32_t what;    // A character's set, or the first state of the rule that is called.
  std::int32_t budget;  // What a character spends, or what a call may.
  std::int32_t weight;
};

struct CharacterSet {
  Ranges ranges;
  std::bitset<128> ascii;
  bool has_plain;
  std::int32_t favourite;  // What a completion writes for it, or -1 if the vocabulary has none of it.
};

struct GrammarState {
  std::span<const Edge> edges;  // Only those that lead to the rule's end.
  std::int32_t cost;            // The least weight on a way there,
  std::int32_t need;            // and what that way spends.
  bool reads_plain;
  // Whether any plain characters may follow: with no budget, and exactly as many of them as a budget has left.
  bool free;
  bool free_within_budget;
};

class Grammar {
 public:
  // The state in which every rule ends.
  static constexpr std::int32_t kEnd = 0;
  static constexpr std::int32_t kNoBudget = INT32_MAX;
  // Costs stop growing here, and a text that would weigh as much is never begun.
  static constexpr std::int32_t kTooLong = 240'000;
  static constexpr std::int32_t kNever = INT32_MAX / 4;

  // Each set is a count and as many pairs of code points, and each edge is six numbers. A character that is not
  // `writable` leads nowhere. Throws std::invalid_argument for anything out of range.
  Grammar(std::span<const std::int32_t> sets, std::span<const std::int32_t> edges, const Ranges& writable);
  Grammar(const Grammar&) = delete;

  std::size_t size() const { return states_.size(); }
  const GrammarState& operator[](std::int32_t state) const { return states_[state]; }
  const CharacterSet& set_of(const Edge& edge) const { return sets_[edge.what]; }
  // The most that any state needs of a budget.
  std::int32_t most_need() const { return most_need_; }

 private:
  void read_sets(std::span<const std::int32_t> values, const Ranges& writable);
  void read_edges(std::span<const std::int32_t> values);
  bool reads_plain(const Edge& edge) const;
  std::int32_t cost_along(const Edge& edge) const;
  void find_costs();
  void find_free(bool GrammarState::* flag);

  std::vector<CharacterSet> sets_;
  std::vector<Edge> edges_;
  std::vector<GrammarState> states_;
  std::int32_t most_need_ = 0;
};

// Orders characters as filler: the lower, the better.
std::int32_t filler_rank(std::int32_t code_point);

}  // namespace steerbeam
