// From a row of logits to a few candidates: log-softmax, sparse edits, then ranking or drawing.
#pragma once

#include <span>

#include "kernels/cpu/isa.h"
#include "kernels/search/query.h"

namespace steerbeam {

// `logits` is the query's row, [vocabulary]. Throws std::domain_error if it holds NaN or +infinity.
Answer select(std::span<const float> logits, const Query& query, Isa isa);

}  // namespace steerbeam
