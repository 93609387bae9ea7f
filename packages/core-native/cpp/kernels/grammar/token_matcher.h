// A grammar in terms of a vocabulary's tokens: which may come next, and how many are enough to finish.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/grammar/automaton.h"
#include "kernels/grammar/token_trie.h"

namespace steerbeam {

// `src/grammar.ts` documents each method. They throw std::out_of_range for an unknown state or token.
class TokenMatcher {
 public:
  using StateId = Automaton::StateId;
  static constexpr std::int32_t kAnyRoom = INT32_MAX;

  // The fewest tokens that spell the lightest way to finish, and the first of them. The rest are the way from there.
  struct Way {
    std::int32_t tokens;  // kNoWay if the vocabulary cannot spell it.
    TokenId first;
  };
  static constexpr std::int32_t kNoWay = INT32_MAX - 1;

  struct Run {
    std::vector<std::uint8_t> bytes;
    std::size_t settled;
  };

  TokenMatcher(std::shared_ptr<const TokenTrie> trie, std::span<const std::int32_t> sets,
               std::span<const std::int32_t> edges);

  const TokenTrie& trie() const { return *trie_; }
  std::size_t size() const { return automaton_.size(); }
  std::int32_t weight(std::int32_t entry) const;
  StateId start(std::int32_t entry);
  StateId advance(StateId id, TokenId token);
  StateId alike(StateId id) { return automaton_.alike(known(id), trie_->longest()); }
  bool is_closed(StateId id) const { return automaton_.is_closed(known(id)); }
  Way way(StateId id);
  // `mask` must be zeroed.
  void fill_mask(StateId id, std::int32_t room, std::span<std::uint32_t> mask);
  Run run(StateId id);

 private:
  struct Finish {
    Way way{-1, kNoToken};
    std::uint8_t byte = 0;
  };

  StateId known(StateId id) const;
  Finish& finish_of(StateId id);
  Way first_tokens(StateId id);
  // Calls `visit(token, state)` for each allowed token of some sibling branches, until it returns false.
  template <typename Visit>
  bool walk(std::span<const TrieNode> nodes, std::size_t first, std::size_t end, StateId id, Visit visit);

  std::shared_ptr<const TokenTrie> trie_;
  Grammar grammar_;
  Automaton automaton_;
  std::vector<Finish> finishes_;
};

}  // namespace steerbeam
