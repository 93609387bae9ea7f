#include "kernels/tensor/tile_arm.h"

#include <cstring>

#include "kernels/cpu/simd.h"
#include "kernels/tensor/nibbles.h"

#ifdef STEERBEAM_ARM

namespace steerbeam::neon {
namespace {

using Sums = std::uint32_t __attribute__((vector_size(16)));
constexpr std::size_t kVectorsAtOnce = 2;
constexpr int kByteLimit = 127;

inline Sums dot_bytes(Sums sums, Sums right, Sums left) {
  // Each product fits in 16 bits.
  const int16x8_t even = int16x8_t(uint16x8_t(right) & 0xFF) * (int16x8_t(uint16x8_t(left) << 8) >> 8);
  const int16x8_t odd = int16x8_t(uint16x8_t(right) >> 8) * (int16x8_t(left) >> 8);
  return Sums(vpadalq_s16(vpadalq_s16(int32x4_t(sums), even), odd));
}

// The first word of each group, then the second.
inline int16x8_t split_words(Sums v) {
  return int16x8_t(vqtbl1q_u8(uint8x16_t(v), uint8x16_t{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15}));
}
inline Sums dot_words(Sums sums, Sums right, Sums left) {
  asm("smlal %0.4s, %1.4h, %2.4h\n\tsmlal2 %0.4s, %1.8h, %2.8h"
      : "+&w"(sums)
      : "w"(split_words(right)), "w"(split_words(left)));
  return sums;
}

#include "kernels/tensor/tile.inc.h"

}  // namespace
}  // namespace steerbeam::neon

// The newer instructions are written as assembly, since compilers disagree on when their intrinsics are declared.
STEERBEAM_BEGIN_NEON_DOT
namespace steerbeam::neondot {
namespace {

using neon::dot_words;
using neon::Floats;
using neon::multiply_add;
using neon::Sums;
constexpr std::size_t kVectorsAtOnce = 4;
constexpr int kByteLimit = 127;

inline Sums dot_signed(Sums sums, Sums right, Sums left) {
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(right), "w"(left));
  return sums;
}

// Both sides must be signed here. Flipping a weight's top bit takes 128 from it.
constexpr Sums kTopBits = Sums{} + 0x80808080;

inline Sums dot_bytes(Sums sums, Sums right, Sums left) {
  return dot_signed(sums, right ^ kTopBits, left) - dot_signed(Sums{}, kTopBits, left);
}

#include "kernels/tensor/tile.inc.h"

// In a vector register, with any values in the other lanes.
inline auto first_lane(Sums v) {
#ifdef __clang__
  return __builtin_shufflevector(v, v, 0, -1, -1, -1);
#else
  return Floats(v)[0];
#endif
}

// These three take `left` to hold one group in every lane, and read only the first, which saves broadcasting it.
inline Sums centred_by_lane(Sums sums, Sums right, Sums left) {
  asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(right ^ kTopBits), "w"(first_lane(left)));
  return sums;
}
inline Sums words_by_lane(Sums sums, Sums right, Sums left) {
  asm("smlal %0.4s, %1.4h, %2.h[0]\n\tsmlal2 %0.4s, %1.8h, %2.h[1]"
      : "+&w"(sums)
      : "w"(neon::split_words(right)), "x"(first_lane(left)));
  return sums;
}
inline Sums floats_by_lane(Sums sums, Sums right, Sums left) {
  asm("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sums) : "w"(right), "w"(first_lane(left)));
  return sums;
}

// What `centred_by_lane` leaves out is the same for all of a row's columns, so it is added once, outside the inner
// loop.
template <auto multiply>
void centred(const Tile& tile) {
  multiply(tile);
  const std::size_t bytes = tile.groups * kGroupBytes;
  for (std::size_t row = 0; row < tile.row_count; ++row) {
    const auto* values = static_cast<const std::int8_t*>(tile.rows) + row * tile.row_bytes;
    Sums lanes = {};
    std::size_t i = 0;
    for (; i + sizeof(Sums) <= bytes; i += sizeof(Sums))
      lanes = dot_signed(lanes, Sums{} + 0x01010101, load_sums(values + i));
    std::uint32_t total = vaddvq_u32(lanes);
    for (; i < bytes; ++i) total += values[i];
    auto* sums = static_cast<std::uint32_t*>(tile.sums) + row * tile.sums_stride;
    for (std::size_t column = 0; column < kTileColumns; column += kSumLanes)
      vst1q_u32(sums + column, load_sums(sums + column) + total * 128);
  }
}

}  // namespace
}  // namespace steerbeam::neondot
STEERBEAM_END_TARGET

STEERBEAM_BEGIN_NEON_I8MM
namespace steerbeam::neoni8mm {
namespace {

using neon::dot_words;
using neon::Floats;
using neon::multiply_add;
using neon::Sums;
constexpr std::size_t kVectorsAtOnce = 4;
constexpr int kByteLimit = 127;

inline Sums dot_bytes(Sums sums, Sums right, Sums left) {
  asm("usdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(right), "w"(left));
  return sums;
}

#include "kernels/tensor/tile.inc.h"

// Two groups of two columns by the same groups of two rows. The sums are [columns, rows].
inline Sums multiply_squares(Sums sums, Sums columns, Sums rows) {
  // No register is spare, so Clang must not move later loads ahead of this.
  asm volatile("usmmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(columns), "w"(rows) : "memory");
  return sums;
}

// One panel, two groups at a time. An odd last row is paired with itself.
template <std::size_t kRows>
void multiply_pairs(const Tile& tile, std::size_t column) {
  constexpr std::size_t kPairs = (kRows + 1) / 2, kLineBytes = kPanelColumns * kGroupBytes;
  const std::size_t row_bytes = tile.row_bytes, ahead_step = tile.ahead_step, stride = tile.sums_stride;
  const std::byte* panel = tile.panels + offset_of(column, tile.panel_bytes);
  const auto* rows = static_cast<const std::uint8_t*>(tile.rows);
  std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(panel) + tile.ahead;
  Sums sums[kPairs][kVectorsAtOnce][2] = {};
  for (const std::uint8_t* end = rows + tile.groups * kGroupBytes; rows != end; rows += 2 * kGroupBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + ahead_step), 0, 2);
    Sums left[kPairs];
#pragma GCC unroll 3
    for (std::size_t pair = 0; pair < kPairs; ++pair) {
      const std::size_t second = std::min(2 * pair + 1, kRows - 1);
      left[pair] = Sums(vcombine_u8(vld1_u8(rows + 2 * pair * row_bytes), vld1_u8(rows + second * row_bytes)));
    }
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectorsAtOnce; ++v) {
      const Sums first = load_sums(panel + v * sizeof(Sums)), second = load_sums(panel + kLineBytes + v * sizeof(Sums));
      const Sums low = vzip1q_u32(first, second), high = vzip2q_u32(first, second);
#pragma GCC unroll 3
      for (std::size_t pair = 0; pair < kPairs; ++pair) {
        sums[pair][v][0] = multiply_squares(sums[pair][v][0], low, left[pair]);
        sums[pair][v][1] = multiply_squares(sums[pair][v][1], high, left[pair]);
      }
    }
    panel += 2 * kLineBytes;
    ahead += 2 * ahead_step;
  }
  std::uint32_t* const out = static_cast<std::uint32_t*>(tile.sums) + column;
#pragma GCC unroll 6
  for (std::size_t row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectorsAtOnce; ++v) {
      const Sums low = sums[row / 2][v][0], high = sums[row / 2][v][1];
      vst1q_u32(out + row * stride + v * kSumLanes, row % 2 == 0 ? vuzp1q_u32(low, high) : vuzp2q_u32(low, high));
    }
  }
}

// With fewer than four rows, interleaving the groups costs all that the matrix instruction saves.
void multiply_in_pairs(const Tile& tile) {
  if (tile.row_count < 4 || tile.groups % 2 != 0) return multiply_tile<dot_bytes>(tile);
  static constexpr void (*kByRows[])(const Tile&, std::size_t) = {multiply_pairs<4>, multiply_pairs<5>,
                                                                  multiply_pairs<6>};
  for (std::size_t column = 0; column < kTileColumns; column += kPanelColumns)
    kByRows[tile.row_count - 4](tile, column);
}

}  // namespace
}  // namespace steerbeam::neoni8mm
STEERBEAM_END_TARGET

namespace steerbeam {

const TileKernels& arm_tile_kernels(Isa isa) {
  static constexpr TileKernels kDot = [] {
    using namespace neondot;
    TileKernels kernels = neondot::kTileKernels;
    kernels.multiply_bytes = centred<multiply_tile<centred_by_lane>>;
    kernels.multiply_nibbles = centred<multiply_nibbles<centred_by_lane>>;
    kernels.multiply_words = multiply_tile<words_by_lane>;
    kernels.multiply_floats = multiply_tile<floats_by_lane>;
    return kernels;
  }();
  static constexpr TileKernels kI8mm = [] {
    TileKernels kernels = neoni8mm::kTileKernels;
    kernels.multiply_bytes = neoni8mm::multiply_in_pairs;
    kernels.multiply_words = kDot.multiply_words;
    kernels.multiply_floats = kDot.multiply_floats;
    return kernels;
  }();
  return isa >= Isa::kNeonI8mm ? kI8mm : isa >= Isa::kNeonDot ? kDot : neon::kTileKernels;
}

}  // namespace steerbeam

#endif
