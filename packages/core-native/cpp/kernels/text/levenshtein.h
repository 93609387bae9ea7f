// Levenshtein distance, 64 rows of the table at a time (Myers 1999; Hyyrö 2003), in O(mn / 64) time and O(n) memory.
// A step depends on the one before, so one pair cannot fill a core. Pairs of similar size therefore share a SIMD
// vector, and a long pair uses all its lanes.
#pragma once

#include <vector>

#include "kernels/cpu/isa.h"
#include "kernels/text/text.h"

namespace steerbeam::text {

struct EditPair {
  Symbols rows;
  Symbols columns;
  std::size_t distance = 0;
};

class Levenshtein {
 public:
  explicit Levenshtein(Isa isa) : isa_(isa) {}

  // Sets each pair's distance, and may swap and trim its sequences. Every symbol is below `symbol_limit`.
  void solve(std::span<EditPair> pairs, std::size_t symbol_limit);

  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };
  struct Scratch {
    std::vector<std::uint64_t> masks;  // [symbol, lane]: where the lane's stripe has the symbol. Zero between stripes.
    std::vector<CacheLine> carries;    // [column, 2, lane]: whether the stripe's last row rises, and whether it falls.
  };

 private:
  void sort_by_size(std::span<EditPair> pairs);

  Isa isa_;
  Scratch scratch_;
  std::vector<EditPair*> sorted_;
};

}  // namespace steerbeam::text
