// Levenshtein distance of short texts, by the algorithm of levenshtein.h. For them its tables of matches cost more than
// its steps. Here one vector comparison finds a column's matches in the UTF-16 itself, and 32-bit lanes hold twice the
// pairs.
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/text/text.h"

namespace steerbeam::text {

constexpr std::size_t kShortUnits = 32;

// Neither text is longer than kShortUnits.
struct ShortPair {
  Text rows;
  Text columns;
};

// The distance of a pair that has a surrogate, and whose code units are therefore not its code points.
constexpr std::uint32_t kUnsolved = UINT32_MAX;

using ShortSolver = void (*)(std::span<const ShortPair> pairs, std::uint32_t* distances);

// Null for an instruction set that has none.
ShortSolver short_solver(Isa isa);

}  // namespace steerbeam::text
