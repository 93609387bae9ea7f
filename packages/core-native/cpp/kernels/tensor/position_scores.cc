#include "kernels/tensor/position_scores.h"

namespace steerbeam {
namespace {

// The products of at most kTileRows vectors with one head's table. Only those with the positions from `least` to `most`
// are sure to be written, each in its position's column.
void multiply_window(const PositionTables& tables, const float* table, Rows<const float> vectors, std::size_t count,
                     std::size_t least, std::size_t most, Isa isa, Rows<float> products) {
  const auto multiply = tile_kernels(isa).multiply_floats;
  for (std::size_t next = least / kPanelColumns * kPanelColumns; next <= most; next += kTileColumns) {
    const std::size_t column = std::min(next, tables.padded_count() - kTileColumns);
    multiply({.rows = vectors.data,
              .row_bytes = vectors.stride * sizeof(float),
              .row_count = count,
              .panels = reinterpret_cast<const std::byte*>(table + column * tables.head_size),
              .panel_bytes = tables.head_size * kCacheLine,
              .groups = tables.head_size,
              .sums = products.data + column,
              .sums_stride = products.stride,
              .ahead = 0,
              .ahead_step = 0});
  }
}

}  // namespace

Rows<const float> score_positions(const PositionTables& tables, const HeadRows& rows, float scale, Isa isa,
                                  Scratch& scratch) {
  constexpr std::ptrdiff_t kRows = kTileRows;
  constexpr std::size_t kLineFloats = kCacheLine / sizeof(float);
  const std::ptrdiff_t tokens = rows.tokens, reach = tables.buckets.size() / 2;
  std::int32_t* bucket = scratch.sums.hold<std::int32_t>(2 * tokens) + tokens;  // By offset.
  for (std::ptrdiff_t offset = -tokens; offset < tokens; ++offset)
    bucket[offset] = tables.buckets[reach + std::clamp(offset, -reach, reach)];

  // Odd numbers of cache lines keep rows out of each other's cache sets.
  const std::size_t stride = round_up(tokens, kLineFloats) | kLineFloats, width = tables.padded_count() + kLineFloats;
  const Rows<float> scores{scratch.bias.hold<float>(tokens * stride), stride};
  const Rows<float> products{scratch.floats.hold<float>(kTileRows * width), width};
  const std::size_t start = rows.head * tables.head_floats();

  for (std::ptrdiff_t first = 0; first < tokens; first += kRows) {
    const std::ptrdiff_t count = std::min(kRows, tokens - first);
    multiply_window(tables, tables.queries + start, rows.keys.from(first), count, bucket[first + count - 1],
                    bucket[first - (tokens - 1)], isa, products);
    for (std::ptrdiff_t query = 0; query < tokens; ++query) {
      for (std::ptrdiff_t i = 0; i < count; ++i) scores[query][first + i] = products[i][bucket[first + i - query]];
    }
  }
  for (std::ptrdiff_t first = 0; first < tokens; first += kRows) {
    const std::ptrdiff_t count = std::min(kRows, tokens - first);
    multiply_window(tables, tables.keys + start, rows.queries.from(first), count, bucket[tokens - 1 - first],
                    bucket[-(first + count - 1)], isa, products);
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      float* row = scores[first + i];
      for (std::ptrdiff_t key = 0; key < tokens; ++key)
        row[key] = (row[key] + products[i][bucket[key - first - i]]) * scale;
    }
  }
  return {scores.data, stride};
}

}  // namespace steerbeam
