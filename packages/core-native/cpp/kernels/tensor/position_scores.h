// The two terms that DeBERTa's disentangled attention (He et al., 2021) adds to a score: the query's product with the
// key of their relative position, and the key's product with that position's query.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/tensor/tile.h"
#include "kernels/tensor/workspace.h"

namespace steerbeam {

// The layout is stored in the cache: a change here needs a new version of the native graphs.
struct PositionTables {
  std::size_t count = 0;  // Of relative positions. 0 for none.
  std::size_t head_size = 0;
  // Each is [heads, padded_count() / kPanelColumns, head_size, kPanelColumns].
  const float* keys = nullptr;
  const float* queries = nullptr;
  // [2 * reach + 1]: the position for each offset, which is the key's place less the query's. They are below `count`,
  // and never rise. Offsets beyond the reach count as the reach.
  std::span<const std::int32_t> buckets = {};

  std::size_t padded_count() const { return round_up(count, kTileColumns); }
  std::size_t head_floats() const { return padded_count() * head_size; }
};

// One head of one sequence.
struct HeadRows {
  std::size_t head;
  std::size_t tokens;
  Rows<const float> queries;  // [tokens, head_size]
  Rows<const float> keys;     // Like the queries.
};

// Gives `scale` times the sum of both terms, [queries, keys], in `scratch.bias`.
Rows<const float> score_positions(const PositionTables& tables, const HeadRows& rows, float scale, Isa isa,
                                  Scratch& scratch);

}  // namespace steerbeam
