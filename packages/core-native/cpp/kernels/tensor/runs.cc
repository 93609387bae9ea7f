#include "kernels/tensor/runs.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/simd.h"
#include "kernels/tensor/packed_matrix.h"

namespace steerbeam {

std::uint16_t allowance_of(const std::byte* panel) {
  constexpr std::size_t kHalves = 2 * kPanelColumns;
  std::uint32_t lengths[kHalves] = {};
  for (std::size_t group = 0; group < kRunGroups; ++group, panel += 2 * kHalves) {
    for (std::size_t half = 0; half < kHalves; ++half) {
      const int first = int(panel[2 * half]) - kWeightZero, second = int(panel[2 * half + 1]) - kWeightZero;
      lengths[half] += first * first + second * second;
    }
  }
  // A row's length saturates at UINT16_MAX, which must therefore never be allowed.
  return std::min<std::uint32_t>(INT16_MAX * INT16_MAX / std::max(std::ranges::max(lengths), 1U), UINT16_MAX - 1);
}

}  // namespace steerbeam

#ifdef STEERBEAM_X86

STEERBEAM_BEGIN_AVX2
namespace steerbeam::avx2 {
namespace {

constexpr std::size_t kLineBytes = kPanelColumns * kGroupBytes;

inline __m256i load_bytes(const void* p) { return _mm256_loadu_si256(static_cast<const __m256i*>(p)); }

inline __m256i broadcast(const void* p) {
  std::int32_t group;
  std::memcpy(&group, p, sizeof group);
  return _mm256_set1_epi32(group);
}

// Folds eight pairs of 16-bit values into one pair.
template <typename Add>
inline std::uint32_t fold(__m256i pairs, Add add) {
  __m128i sum = add(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
  sum = add(sum, _mm_unpackhi_epi64(sum, sum));
  return _mm_cvtsi128_si32(add(sum, _mm_srli_epi64(sum, 32)));
}
inline __m128i add_wrapping(__m128i a, __m128i b) { return _mm_add_epi16(a, b); }
inline __m128i add_saturating(__m128i a, __m128i b) { return _mm_adds_epu16(a, b); }

std::int32_t describe_row(const std::int8_t* bytes, std::size_t count, RowRun* runs, std::uint16_t* lengths) {
  std::int32_t offset = 0;
  for (std::size_t run = 0; run < count; ++run) {
    const __m256i values = load_bytes(bytes + run * kRunBytes), sizes = _mm256_abs_epi8(values);
    const std::uint32_t sums = fold(_mm256_maddubs_epi16(_mm256_set1_epi8(1), values), add_wrapping);
    const std::uint32_t squares = fold(_mm256_maddubs_epi16(sizes, sizes), add_saturating);
    const int first = std::int16_t(sums) * kWeightZero, second = std::int16_t(sums >> 16) * kWeightZero;
    runs[run] = {std::uint16_t(-first) | std::uint32_t(-second) << 16, first + second};
    lengths[run] = std::max(squares & 0xFFFF, squares >> 16);
    offset += first + second;
  }
  return offset;
}

// Assembly, because given the intrinsics GCC reorders the additions and runs out of registers.
inline void add_products(__m256i& sums, __m256i right, __m256i left) {
  __m256i products;
  asm("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(right), "x"(left));
}

inline void widen_into(__m256i& total, __m256i sums) {
  total = _mm256_add_epi32(total, _mm256_madd_epi16(sums, _mm256_set1_epi16(1)));
}

// What a panel's loop keeps in memory: the 16-bit sums take all the registers.
struct Totals {
  __m256i sums[kTileRows][2];
};

void add_wide(const Tile& tile, const std::byte* panel, std::size_t first, std::size_t end, Totals& totals) {
  for (std::size_t row = 0; row < tile.row_count; ++row) {
    const std::byte* bytes = static_cast<const std::byte*>(tile.rows) + row * tile.row_bytes;
    __m256i low = totals.sums[row][0], high = totals.sums[row][1];
    for (std::size_t group = first; group < end; ++group) {
      const __m256i left = broadcast(bytes + group * kGroupBytes);
      widen_into(low, _mm256_maddubs_epi16(load_bytes(panel + group * kLineBytes), left));
      widen_into(high, _mm256_maddubs_epi16(load_bytes(panel + group * kLineBytes + 32), left));
    }
    totals.sums[row][0] = low;
    totals.sums[row][1] = high;
  }
}

[[gnu::noinline]] void add_wide_run(const Tile& tile, const Runs& runs, const std::byte* panel, std::size_t run,
                                    Totals& totals) {
  add_wide(tile, panel, run * kRunGroups, (run + 1) * kRunGroups, totals);
  for (std::size_t row = 0; row < tile.row_count; ++row) {
    const __m256i offset = broadcast(&runs.rows[row * runs.count + run].offset);
    for (__m256i& sum : totals.sums[row]) sum = _mm256_sub_epi32(sum, offset);
  }
}

// With `kStreaming` it prefetches a line for each group, and otherwise one for the run.
template <std::size_t kRows, bool kStreaming>
[[gnu::always_inline]] inline void add_run(const std::byte* rows, std::size_t row_bytes, const std::byte* lines,
                                           const RowRun* starts, std::size_t count, std::uintptr_t ahead,
                                           Totals& totals) {
  __m256i sums[kRows][2];
#pragma GCC unroll 6
  for (std::size_t row = 0; row < kRows; ++row, starts += count) {
    // Keeps GCC from holding a pointer for each row, for which it has no registers.
    asm("" : "+r"(starts));
    sums[row][0] = sums[row][1] = broadcast(&starts->start);
  }
#pragma GCC unroll 8
  for (std::size_t group = 0; group < kRunGroups; ++group) {
    if (kStreaming || group == 0) __builtin_prefetch(reinterpret_cast<const void*>(ahead + group * kLineBytes), 0, 2);
    const __m256i low = load_bytes(lines + group * kLineBytes), high = load_bytes(lines + group * kLineBytes + 32);
#pragma GCC unroll 6
    for (std::size_t row = 0; row < kRows; ++row) {
      const __m256i left = broadcast(rows + row * row_bytes + group * kGroupBytes);
      add_products(sums[row][0], low, left);
      add_products(sums[row][1], high, left);
    }
  }
#pragma GCC unroll 6
  for (std::size_t row = 0; row < kRows; ++row) {
    widen_into(totals.sums[row][0], sums[row][0]);
    widen_into(totals.sums[row][1], sums[row][1]);
  }
}

template <std::size_t kRows, bool kStreaming>
void multiply_rows(const Tile& tile, const Runs& runs) {
  const std::size_t count = runs.count, row_bytes = tile.row_bytes, ahead_step = kRunGroups * tile.ahead_step;
  const RowRun* const starts = runs.rows;
  std::uint16_t longest[kMostRuns];
  for (std::size_t run = 0; run < count; ++run) {
    std::uint16_t length = 0;
    for (std::size_t row = 0; row < kRows; ++row) length = std::max(length, runs.lengths[row * count + run]);
    longest[run] = length;
  }
  for (std::size_t index = 0; index < kTilePanels; ++index) {
    const std::byte* const panel = tile.panels + index * tile.panel_bytes;
    const std::byte *rows = static_cast<const std::byte*>(tile.rows), *lines = panel;
    const std::uint16_t* allowances = runs.allowances + index * count;
    // An address and not a pointer: it may lie past the end, which a prefetch does not mind.
    std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(panel) + tile.ahead;
    Totals totals;
    for (std::size_t row = 0; row < kRows; ++row) totals.sums[row][0] = totals.sums[row][1] = _mm256_setzero_si256();
    for (std::size_t run = 0; run < count; ++run) {
      asm("" : "+r"(rows));
      if (longest[run] <= allowances[run]) [[likely]] {
        add_run<kRows, kStreaming>(rows, row_bytes, lines, starts + run, count, ahead, totals);
      } else {
        add_wide_run(tile, runs, panel, run, totals);
      }
      rows += kRunBytes;
      lines += kRunGroups * kLineBytes;
      ahead += ahead_step;
    }
    if (count * kRunGroups < tile.groups) add_wide(tile, panel, count * kRunGroups, tile.groups, totals);
    for (std::size_t row = 0; row < kRows; ++row)
      std::memcpy(static_cast<std::int32_t*>(tile.sums) + row * tile.sums_stride + index * kPanelColumns,
                  totals.sums[row], sizeof totals.sums[row]);
  }
}

template <bool kStreaming>
constexpr void (*kByRows[kTileRows])(const Tile&, const Runs&) = {
    multiply_rows<1, kStreaming>, multiply_rows<2, kStreaming>, multiply_rows<3, kStreaming>,
    multiply_rows<4, kStreaming>, multiply_rows<5, kStreaming>, multiply_rows<6, kStreaming>};

void multiply(const Tile& tile, const Runs& runs) {
  const bool streaming = kRunGroups * tile.ahead_step > kLineBytes;
  (streaming ? kByRows<true> : kByRows<false>)[tile.row_count - 1](tile, runs);
}

constexpr RunKernels kRunKernels{describe_row, multiply};

}  // namespace
}  // namespace steerbeam::avx2
STEERBEAM_END_TARGET

#endif

namespace steerbeam {

const RunKernels* run_kernels([[maybe_unused]] Isa isa) {
#ifdef STEERBEAM_X86
  if (isa == Isa::kAvx2) return &avx2::kRunKernels;
#endif
  return nullptr;
}

}  // namespace steerbeam
