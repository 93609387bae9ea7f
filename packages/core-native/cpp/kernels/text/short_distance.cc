#include "kernels/text/short_distance.h"

#include <algorithm>
#include <cstring>

#ifdef STEERBEAM_X86
#include <immintrin.h>
#endif

namespace steerbeam::text {
namespace {

#ifdef STEERBEAM_X86
STEERBEAM_BEGIN_AVX2
namespace avx2 {
constexpr std::size_t kLanes = 8;

// Packing interleaves two vectors by halves, so `even` has units 0-7 and 16-23, and `odd` has the others.
struct Units {
  __m256i even;
  __m256i odd;
};

inline Units load(Text text) {
  __m128i eights[4] = {};
  if (!text.empty()) std::memcpy(eights, text.data(), text.size() * sizeof(char16_t));
  return {_mm256_set_m128i(eights[2], eights[0]), _mm256_set_m128i(eights[3], eights[1])};
}

inline std::uint32_t places_of(char16_t unit, const Units& units) {
  const __m256i wanted = _mm256_set1_epi16(static_cast<short>(unit));
  const __m256i equal =
      _mm256_packs_epi16(_mm256_cmpeq_epi16(units.even, wanted), _mm256_cmpeq_epi16(units.odd, wanted));
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(equal));
}

inline Units top_five_bits(const Units& units) {
  return {_mm256_srli_epi16(units.even, 11), _mm256_srli_epi16(units.odd, 11)};
}

#include "kernels/text/short_distance_lanes.inc.h"
}  // namespace avx2
STEERBEAM_END_TARGET

STEERBEAM_BEGIN_AVX512
namespace avx512 {
constexpr std::size_t kLanes = 16;

using Units = __m512i;

inline Units load(Text text) {
  return _mm512_maskz_loadu_epi16(_bzhi_u32(~0u, static_cast<unsigned>(text.size())), text.data());
}

inline std::uint32_t places_of(char16_t unit, Units units) {
  return _mm512_cmpeq_epi16_mask(units, _mm512_set1_epi16(static_cast<short>(unit)));
}

inline Units top_five_bits(Units units) { return _mm512_srli_epi16(units, 11); }

#include "kernels/text/short_distance_lanes.inc.h"
}  // namespace avx512
STEERBEAM_END_TARGET
#endif

}  // namespace

ShortSolver short_solver([[maybe_unused]] Isa isa) {
#ifdef STEERBEAM_X86
  if (isa >= Isa::kAvx512) return avx512::solve;
  if (isa >= Isa::kAvx2) return avx2::solve;
#endif
  return nullptr;
}

}  // namespace steerbeam::text
