// The innermost loop of every product: a few rows by 64 columns. Each sum runs along the summed axis in order, so it
// does not depend on the other rows.
//
// Along the summed axis, values come in groups of four bytes: four 8-bit values, two 16-bit ones or a float. The
// right-hand side is stored in panels, `[groups, 16 columns, 4 bytes]`, so one cache line and one broadcast group make
// 16 dot products.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/isa.h"

namespace steerbeam {

constexpr std::size_t kGroupBytes = 4;
constexpr std::size_t kPanelColumns = 16;
constexpr std::size_t kTilePanels = 4;
constexpr std::size_t kTileColumns = kTilePanels * kPanelColumns;
constexpr std::size_t kTileRows = 6;

// How far ahead to prefetch where memory, and not arithmetic, sets the pace.
constexpr std::size_t kStreamAhead = 1024;

// Sums of whole numbers wrap around.
struct Tile {
  const void* rows;
  std::size_t row_bytes;
  std::size_t row_count;  // From 1 to kTileRows.
  const std::byte* panels;
  std::size_t panel_bytes;
  std::size_t groups;
  void* sums;  // [row_count, sums_stride] 32-bit integers or floats, of which kTileColumns in each row are written.
  std::size_t sums_stride;
  // Meanwhile, prefetch from this many bytes past each panel's start, moving on by `ahead_step` bytes for each group.
  std::size_t ahead;
  std::size_t ahead_step;
};

// A value too large for a byte is split into `high * 2^kOutlierShift + low`. These are the high parts of one group.
struct Outlier {
  std::uint32_t group;
  std::uint32_t high;  // Four signed bytes.
};
constexpr int kOutlierShift = 7;

struct TileKernels {
  // Signed bytes in the rows, of at most `byte_limit` in magnitude, by unsigned bytes in the panels.
  void (*multiply_bytes)(const Tile& tile);
  // Signed 16-bit values on both sides.
  void (*multiply_words)(const Tile& tile);
  void (*multiply_floats)(const Tile& tile);
  // Adds a row's outliers to its kTileColumns sums.
  void (*add_outliers)(std::span<const Outlier> outliers, const Tile& tile, std::int32_t* sums);
  // The same two for the panels of nibbles.h, with at most kNibbleRows rows.
  void (*multiply_nibbles)(const Tile& tile);
  void (*add_nibble_outliers)(std::span<const Outlier> outliers, const Tile& tile, std::int32_t* sums);
  // Writes a tile's panels of nibbles as panels of bytes, one after another.
  void (*widen_nibbles)(const Tile& tile, std::byte* panels);
  // 127, or 64 where the CPU adds pairs of products in 16 bits: 2 * 255 * 64 is the most that cannot saturate.
  int byte_limit;
};

const TileKernels& tile_kernels(Isa isa);

}  // namespace steerbeam
