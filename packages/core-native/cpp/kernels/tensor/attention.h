// Attention over unpadded sequences that lie one after another, and over the nodes of trees. Work is split by sequence
// and head, so a row's cost and result follow its own sequence alone.
#pragma once

#include <span>

#include "kernels/tensor/position_scores.h"
#include "kernels/tensor/tree_cache.h"
#include "kernels/tensor/workspace.h"

namespace steerbeam {

// A bias on scores by the key's position less the query's, as in T5. Offsets beyond `reach` count as `reach`.
struct RelativeBias {
  const float* table = nullptr;  // [heads, 2 * reach + 1], or null for none.
  std::ptrdiff_t reach = 0;

  float at(std::size_t head, std::ptrdiff_t offset) const {
    return table[head * (2 * reach + 1) + reach + std::clamp(offset, -reach, reach)];
  }
  // Those of the tokens that end with the query's own.
  void up_to_own(std::size_t head, std::span<float> biases) const {
    const std::size_t near = std::min<std::size_t>(biases.size(), reach + 1);
    const float* farthest = table + head * (2 * reach + 1);
    std::copy_n(farthest + reach + 1 - near, near, std::fill_n(biases.data(), biases.size() - near, *farthest));
  }
};

struct Attention {
  std::size_t heads;
  std::size_t key_heads;  // Each serves `heads / key_heads` consecutive heads.
  std::size_t head_size;
  float scale = 1;
  bool floats = false;     // Whether keys and values stay floats, and are not rounded to 16 bits.
  std::size_t window = 0;  // A row sees only tokens that are fewer places than this from it. 0 for all.
  RelativeBias bias = {};
  Rows<const float> queries = {};  // [rows, heads * head_size]
  Rows<const float> keys = {};     // [rows, key_heads * head_size]
  Rows<const float> values = {};   // Like the keys.
  Rows<float> output = {};         // Like the queries.

  std::size_t group() const { return heads / key_heads; }
  // The tokens at the start that are outside the window of the row at `position`.
  std::size_t hidden_at(std::size_t position) const {
    return window > 0 && position >= window ? position + 1 - window : 0;
  }
};

// The rows of one sequence, or of one tree.
struct Segment {
  std::size_t first;
  std::size_t count;
  TreeCache* tree = nullptr;
  std::size_t offset = 0;  // For rows of the tree's context: the place of the first.
};

// Each row attends to its whole sequence or, if `causal`, to itself and the rows before it.
void attend_within(const Attention& attention, std::span<const Segment> segments, bool causal, Workspace& workspace);

// Each row attends to its whole sequence, with the scores of relative positions added. Each head has its own keys, and
// there is no relative bias.
void attend_with_positions(const Attention& attention, const PositionTables& tables, std::span<const Segment> segments,
                           Workspace& workspace);

// Stores the keys and values as a layer of each tree's context.
void keep_context(const Attention& attention, std::span<const Segment> segments, std::size_t layer,
                  Workspace& workspace);

// Each row attends to its tree's context, which is not empty. If `causal`, it is a row of that, and sees no later one.
void attend_to_context(const Attention& attention, std::span<const Segment> segments, std::size_t layer, bool causal,
                       Workspace& workspace);

// Each row writes its key and value to the last slot of its path, and attends to the path. With `prompt`, it attends to
// its tree's context too, which takes no relative bias.
void attend_along_paths(const Attention& attention, std::span<const Segment> segments, const Paths& paths,
                        std::size_t layer, bool prompt, Workspace& workspace);

}  // namespace steerbeam
