// The loops of tile.h that read the panels of nibbles.h. Part of tile.inc.h.

// The step and the base of 32 inputs, for a vector of columns.
struct Widener {
  using Pairs = std::uint16_t __attribute__((vector_size(sizeof(Sums))));
  Pairs step, base;

  // `half` is 0 or 1: which of a span's two.
  Widener(const std::byte* span, std::size_t half) {
    const Sums fields = load_sums(span) >> 16 * half & 0xFFFF;
    const auto both = Pairs(fields | fields << 16);
    step = both & 0xFF;
    base = (both >> 8) | (both & 0xFF00);
  }

  // Two bytes are multiplied as one word. Neither passes 255, so nothing carries.
  Sums operator()(Sums nibbles) const { return Sums(Pairs(nibbles & 0x0F0F0F0F) * step + base); }
};

// Calls `use(group, bytes)` for each of a span's groups, and prefetches as many lines from `ahead` on.
template <typename Use>
[[gnu::always_inline]] inline void widen_span(const std::byte* span, std::uintptr_t ahead, const Use& use) {
  constexpr std::size_t kLines = kSpanGroups / 4;
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
#pragma GCC unroll 2
  for (std::size_t half = 0; half < 2; ++half) {
    const Widener widen(span, half);
#pragma GCC unroll 4
    for (std::size_t line = half * kLines; line < (half + 1) * kLines; ++line) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + (1 + line) * kCacheLine), 0, 2);
      const Sums nibbles = load_sums(span + (1 + line) * kCacheLine);
      use(2 * line, widen(nibbles));
      use(2 * line + 1, widen(nibbles >> 4));
    }
  }
}

// The four panels go side by side, a span at a time, which keeps four streams coming from memory.
template <auto dot, std::size_t kRows>
void multiply_nibble_rows(const Tile& tile) {
  const std::size_t row_bytes = tile.row_bytes, panel_bytes = tile.panel_bytes;
  Sums totals[kTileColumns / kSumLanes][kRows] = {};
  for (std::size_t at = 0; at < tile.groups / kSpanGroups; ++at) {
    const std::byte* rows = static_cast<const std::byte*>(tile.rows) + at * kSpanInputs;
#pragma GCC unroll 1
    for (std::size_t column = 0; column < kTileColumns; column += kSumLanes) {
      const std::byte* span = tile.panels + offset_of(column, panel_bytes) + at * kSpanBytes;
      const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(span) + tile.ahead;
      // Keeps the compiler from loading the rows' groups once for all the columns, into integer registers.
      asm volatile("" : "+r"(rows));
      // One row alone would wait for each sum before it could start the next.
      constexpr std::size_t kChains = kRows == 1 ? 2 : 1;
      Sums sums[kRows][kChains] = {};
      widen_span(span, ahead, [&](std::size_t group, Sums right) __attribute__((always_inline)) {
#pragma GCC unroll 4
        for (std::size_t row = 0; row < kRows; ++row)
          sums[row][group % kChains] =
              dot(sums[row][group % kChains], right, broadcast_group(rows + row * row_bytes + group * kGroupBytes));
      });
#pragma GCC unroll 4
      for (std::size_t row = 0; row < kRows; ++row) {
        for (const Sums sum : sums[row]) totals[column / kSumLanes][row] += sum;
      }
    }
  }
  for (std::size_t row = 0; row < kRows; ++row) {
    for (std::size_t column = 0; column < kTileColumns; column += kSumLanes) {
      std::memcpy(static_cast<std::int32_t*>(tile.sums) + row * tile.sums_stride + column,
                  &totals[column / kSumLanes][row], sizeof(Sums));
    }
  }
}

template <auto dot>
void multiply_nibbles(const Tile& tile) {
  static constexpr void (*kByRows[kNibbleRows])(const Tile&) = {
      multiply_nibble_rows<dot, 1>, multiply_nibble_rows<dot, 2>, multiply_nibble_rows<dot, 3>,
      multiply_nibble_rows<dot, 4>};
  kByRows[tile.row_count - 1](tile);
}

void widen_nibbles(const Tile& tile, std::byte* panels) {
  const std::size_t wide_bytes = tile.groups * kCacheLine;
  for (std::size_t at = 0; at < tile.groups / kSpanGroups; ++at) {
    for (std::size_t column = 0; column < kTileColumns; column += kSumLanes) {
      const std::byte* span = tile.panels + offset_of(column, tile.panel_bytes) + at * kSpanBytes;
      const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(span) + tile.ahead;
      std::byte* lines = panels + offset_of(column, wide_bytes) + at * kSpanGroups * kCacheLine;
      widen_span(span, ahead, [&](std::size_t group, Sums bytes) __attribute__((always_inline)) {
        std::memcpy(lines + group * kCacheLine, &bytes, sizeof bytes);
      });
    }
  }
}

inline Sums group_of_nibbles(const std::byte* columns, std::size_t group) {
  const std::byte* span = columns + group / kSpanGroups * kSpanBytes;
  const Sums nibbles = load_sums(span + (1 + group % kSpanGroups / 2) * kCacheLine);
  return Widener(span, group % kSpanGroups / (kSpanGroups / 2))(nibbles >> 4 * (group % 2));
}
