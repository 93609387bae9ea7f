// The best few logits of each row, computed again in floats.
//
// Rounding an output layer blurs every logit alike, but only the likeliest tokens' can change a text. Their weights are
// read from the file one at a time, so the table of floats takes no resident memory.
#pragma once

#include "kernels/tensor/linear.h"

namespace steerbeam {

struct FloatTable {
  const MappedFile& file;
  std::size_t offset;  // Of [outputs, inputs] floats.
};

// Follows `apply_linear`, with no activation, gate or residual. Mends at most `count` outputs of each row.
void recompute_leaders(const PackedMatrix& matrix, const FloatTable& table, std::size_t count, const Linear& linear,
                       Workspace& workspace);

}  // namespace steerbeam
