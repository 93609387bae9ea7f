// Clipped n-gram matches, which ROUGE-N, BLEU, chrF and unigram F1 all count.
#pragma once

#include <vector>

#include "kernels/text/text.h"

namespace steerbeam::text {

constexpr std::size_t kMaxOrder = 9;

constexpr std::size_t ngram_count(std::size_t length, std::size_t order) {
  return length < order ? 0 : length - order + 1;
}

// Works order by order. An n-gram can match only if its first n - 1 symbols did, so each order sees fewer positions
// than the last; and its key is exact in one word: the slot of that prefix, and the last symbol.
class NgramMatcher {
 public:
  // For n from 1 to `orders`, how many of the candidate's n-grams match, each at most as often as any one reference has
  // it. The result is valid until the next call.
  std::span<const std::uint32_t> count(Symbols candidate, std::span<const Symbols> references, std::size_t orders);

 private:
  struct Gram {
    std::uint32_t start;
    std::uint32_t slot;
  };
  struct Slot {
    std::uint64_t key = 0;    // 0 when empty.
    std::uint32_t count = 0;  // In the candidate.
    std::uint32_t matched = 0;
  };
  class Table;

  template <bool kSeveralReferences>
  std::uint32_t match(Table table, Symbols reference, std::span<Gram>& grams, std::size_t order);

  std::vector<Slot> slots_;              // All empty between orders.
  std::vector<std::uint32_t> seen_;      // By slot: occurrences in the reference at hand.
  std::vector<Gram> grams_;              // The candidate's, then each reference's.
  std::vector<std::span<Gram>> live_;    // By reference: the part of grams_ that has matched so far.
  std::vector<std::uint32_t> occupied_;  // Slots to empty.
  std::uint32_t matches_[kMaxOrder] = {};
};

}  // namespace steerbeam::text
