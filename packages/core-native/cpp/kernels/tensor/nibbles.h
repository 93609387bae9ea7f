// Panels of tile.h's bytes, stored in 4 bits a weight.
//
// Each output has a step and a base for every 32 inputs, both whole numbers, and a weight's byte is `nibble * step +
// base`. So the product is that of an 8-bit matrix, to the bit, whether a loop widens the nibbles as it reads them or
// the panel is widened first for many rows.
//
// A panel is a list of spans, each of 64 inputs in nine cache lines. The first has two steps and two bases for each
// column: [step, base, step, base]. Each of the others has two groups, the first in the low nibbles.
#pragma once

#include <span>

#include "kernels/cpu/memory.h"
#include "kernels/tensor/tile.h"

namespace steerbeam {

constexpr std::size_t kStepInputs = 32;
constexpr std::size_t kSpanInputs = 2 * kStepInputs;
constexpr std::size_t kSpanGroups = kSpanInputs / kGroupBytes;
constexpr std::size_t kSpanBytes = (1 + kSpanGroups / 2) * kCacheLine;

// With more rows than this, it is quicker to widen the panels first.
constexpr std::size_t kNibbleRows = 4;

// Rounds one output's `levels`, from 1 to 255, into its column of a panel, and gives the `bytes` that they now stand
// for. The error of each counts by its `importance`. Their number is a multiple of kSpanInputs.
void pack_nibbles(std::span<const float> levels, const float* importance, std::byte* column, std::uint8_t* bytes);

}  // namespace steerbeam
