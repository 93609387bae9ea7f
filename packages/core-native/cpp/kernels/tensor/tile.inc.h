// The loops of tile.h, over a namespace's `Sums`, `dot_bytes`, `dot_words`, `kVectorsAtOnce` and `kByteLimit`.

constexpr std::size_t kSumLanes = sizeof(Sums) / sizeof(std::int32_t);
constexpr std::size_t kColumnsAtOnce = kVectorsAtOnce * kSumLanes;

inline Sums load_sums(const void* p) {
  Sums v;
  std::memcpy(&v, p, sizeof v);
  return v;
}

inline Sums broadcast_group(const void* p) {
  std::uint32_t group;
  std::memcpy(&group, p, sizeof group);
  return Sums{} + group;
}

inline Sums dot_floats(Sums sums, Sums right, Sums left) {
  return Sums(multiply_add(Floats(right), Floats(left), Floats(sums)));
}

inline std::size_t offset_of(std::size_t column, std::size_t panel_bytes) {
  return column / kPanelColumns * panel_bytes + column % kPanelColumns * kGroupBytes;
}

// The loops over rows and vectors are unrolled so that the sums stay in registers.
template <auto dot, std::size_t kRows>
void multiply_columns(const Tile& tile, std::size_t column) {
  const std::size_t panel_bytes = tile.panel_bytes, row_bytes = tile.row_bytes, ahead_step = tile.ahead_step;
  const std::byte* panels = tile.panels + offset_of(column, panel_bytes);
  const auto* rows = static_cast<const std::byte*>(tile.rows);
  // An address and not a pointer: it may lie past the end, which a prefetch does not mind.
  std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(panels) + tile.ahead;
  Sums sums[kRows][kVectorsAtOnce] = {};
  for (const std::byte* end = rows + tile.groups * kGroupBytes; rows != end; rows += kGroupBytes) {
    Sums right[kVectorsAtOnce];
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectorsAtOnce; ++v) {
      const std::size_t offset = offset_of(v * kSumLanes, panel_bytes);
      right[v] = load_sums(panels + offset);
      if (v * kSumLanes % kPanelColumns == 0) __builtin_prefetch(reinterpret_cast<const void*>(ahead + offset), 0, 2);
    }
#pragma GCC unroll 6
    for (std::size_t row = 0; row < kRows; ++row) {
      const Sums left = broadcast_group(rows + row * row_bytes);
#pragma GCC unroll 4
      for (std::size_t v = 0; v < kVectorsAtOnce; ++v) sums[row][v] = dot(sums[row][v], right[v], left);
    }
    panels += kPanelColumns * kGroupBytes;
    ahead += ahead_step;
  }
  std::int32_t* const out = static_cast<std::int32_t*>(tile.sums) + column;
  const std::size_t stride = tile.sums_stride;
#pragma GCC unroll 6
  for (std::size_t row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectorsAtOnce; ++v) {
      // Given memcpy, GCC for Arm moves each sum through two integer registers.
      typedef Sums Unaligned __attribute__((aligned(1), may_alias));
      *reinterpret_cast<Unaligned*>(out + row * stride + v * kSumLanes) = sums[row][v];
    }
  }
}

template <auto dot>
void multiply_tile(const Tile& tile) {
  static constexpr void (*kByRows[kTileRows])(const Tile&, std::size_t) = {
      multiply_columns<dot, 1>, multiply_columns<dot, 2>, multiply_columns<dot, 3>,
      multiply_columns<dot, 4>, multiply_columns<dot, 5>, multiply_columns<dot, 6>};
  for (std::size_t column = 0; column < kTileColumns; column += kColumnsAtOnce)
    kByRows[tile.row_count - 1](tile, column);
}

#include "kernels/tensor/nibbles.inc.h"

inline Sums group_of_bytes(const std::byte* columns, std::size_t group) {
  return load_sums(columns + group * kPanelColumns * kGroupBytes);
}

template <auto group_of>
void add_outliers(std::span<const Outlier> outliers, const Tile& tile, std::int32_t* sums) {
  constexpr std::size_t kVectors = kTileColumns / kSumLanes;
  Sums high[kVectors] = {};
  for (const Outlier& outlier : outliers) {
    const Sums left = Sums{} + outlier.high;
#pragma GCC unroll 16
    for (std::size_t v = 0; v < kVectors; ++v) {
      high[v] =
          dot_bytes(high[v], group_of(tile.panels + offset_of(v * kSumLanes, tile.panel_bytes), outlier.group), left);
    }
  }
#pragma GCC unroll 16
  for (std::size_t v = 0; v < kVectors; ++v) {
    const Sums sum = load_sums(sums + v * kSumLanes) + (high[v] << kOutlierShift);
    std::memcpy(sums + v * kSumLanes, &sum, sizeof sum);
  }
}

constexpr TileKernels kTileKernels{multiply_tile<dot_bytes>,
                                   multiply_tile<dot_words>,
                                   multiply_tile<dot_floats>,
                                   add_outliers<group_of_bytes>,
                                   multiply_nibbles<dot_bytes>,
                                   add_outliers<group_of_nibbles>,
                                   widen_nibbles,
                                   kByteLimit};
