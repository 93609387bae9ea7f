// Adds narrow number formats and partial vectors to the namespaces of simd.h:
//   Ints                                  32-bit lanes, as many as `Floats` has
//   round_to_ints(v)                      to the nearest; any value for what does not fit
//   store_bytes(p, v), store_words(p, v)  lanes that fit in 8 or 16 bits
//   load_halves(p), store_halves(p, v)    IEEE fp16; values to store are at most kLargestHalf in magnitude
//   count_above(v, limit)                 of the lanes
#pragma once

#include <cstring>

#include "kernels/cpu/simd.h"

namespace steerbeam {

using Half = std::uint16_t;
constexpr float kLargestHalf = 65504;
// Buffers padded to a multiple of this hold whole vectors on every instruction set.
constexpr std::size_t kMostLanes = 16;

}  // namespace steerbeam

namespace steerbeam::portable {

using Ints = std::int32_t __attribute__((vector_size(16)));

inline Ints round_to_ints(Floats v) {
  // Adding 1.5 * 2^23 leaves the rounded value in the low bits.
  return std::bit_cast<Ints>(std::bit_cast<Bits>(v + splat(12582912.0f)) - 0x4B400000u);
}
inline void store_bytes(std::int8_t* p, Ints v) {
  for (std::size_t i = 0; i < kLanes; ++i) p[i] = static_cast<std::int8_t>(v[i]);
}
inline void store_words(std::int16_t* p, Ints v) {
  for (std::size_t i = 0; i < kLanes; ++i) p[i] = static_cast<std::int16_t>(v[i]);
}
// The two formats' exponent biases differ by 112. Scaling by that power of two converts subnormal halves too.
inline Floats load_halves(const Half* p) {
  const Bits bits{p[0], p[1], p[2], p[3]};
  return std::bit_cast<Floats>((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13) * splat(0x1p112f);
}
inline void store_halves(Half* p, Floats v) {
  const auto bits = std::bit_cast<Bits>(v * splat(0x1p-112f));
  const Bits halves = (bits >> 16 & 0x8000) | ((bits + 0xFFF + (bits >> 13 & 1)) >> 13 & 0x7FFF);
  for (std::size_t i = 0; i < kLanes; ++i) p[i] = static_cast<Half>(halves[i]);
}
inline std::size_t count_above(Floats v, Floats limit) {
  const Ints above = v > limit;
  return -(above[0] + above[1] + above[2] + above[3]);
}

}  // namespace steerbeam::portable

#ifdef STEERBEAM_X86

STEERBEAM_BEGIN_AVX2
namespace steerbeam::avx2 {

using Ints = std::int32_t __attribute__((vector_size(32)));

inline Ints round_to_ints(Floats v) { return Ints(_mm256_cvtps_epi32(v)); }
inline __m128i to_words(Ints v) {
  return _mm_packs_epi32(_mm256_castsi256_si128(__m256i(v)), _mm256_extracti128_si256(__m256i(v), 1));
}
inline void store_bytes(std::int8_t* p, Ints v) { _mm_storeu_si64(p, _mm_packs_epi16(to_words(v), to_words(v))); }
inline void store_words(std::int16_t* p, Ints v) { _mm_storeu_si128(reinterpret_cast<__m128i*>(p), to_words(v)); }
inline Floats load_halves(const Half* p) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(p)));
}
inline void store_halves(Half* p, Floats v) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(p), _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}
inline std::size_t count_above(Floats v, Floats limit) {
  return _mm_popcnt_u32(_mm256_movemask_ps(_mm256_cmp_ps(v, limit, _CMP_GT_OQ)));
}

}  // namespace steerbeam::avx2
STEERBEAM_END_TARGET

STEERBEAM_BEGIN_AVX512
namespace steerbeam::avx512 {

using Ints = std::int32_t __attribute__((vector_size(64)));

inline Ints round_to_ints(Floats v) { return Ints(_mm512_cvtps_epi32(v)); }
inline void store_bytes(std::int8_t* p, Ints v) { _mm_storeu_epi8(p, _mm512_cvtepi32_epi8(__m512i(v))); }
inline void store_words(std::int16_t* p, Ints v) { _mm256_storeu_epi16(p, _mm512_cvtepi32_epi16(__m512i(v))); }
inline Floats load_halves(const Half* p) { return _mm512_cvtph_ps(_mm256_loadu_epi16(p)); }
inline void store_halves(Half* p, Floats v) { _mm256_storeu_epi16(p, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT)); }
inline std::size_t count_above(Floats v, Floats limit) {
  return _mm_popcnt_u32(_mm512_cmp_ps_mask(v, limit, _CMP_GT_OQ));
}

}  // namespace steerbeam::avx512
STEERBEAM_END_TARGET

#endif

#ifdef STEERBEAM_ARM

namespace steerbeam::neon {

using Ints = portable::Ints;

inline Ints round_to_ints(Floats v) { return vcvtnq_s32_f32(v); }
inline void store_bytes(std::int8_t* p, Ints v) {
  const int8x16_t halved = vuzp1q_s8(int8x16_t(v), int8x16_t(v));
  const std::uint32_t bytes = vgetq_lane_u32(uint32x4_t(vuzp1q_s8(halved, halved)), 0);
  std::memcpy(p, &bytes, sizeof bytes);
}
inline void store_words(std::int16_t* p, Ints v) { vst1_s16(p, vmovn_s32(v)); }
inline Floats load_halves(const Half* p) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p))); }
inline void store_halves(Half* p, Floats v) { vst1_u16(p, vreinterpret_u16_f16(vcvt_f16_f32(v))); }
inline std::size_t count_above(Floats v, Floats limit) { return -vaddvq_s32(v > limit); }

}  // namespace steerbeam::neon

#endif

#define STEERBEAM_KERNEL "kernels/cpu/simd_convert.inc.h"
#include "kernels/cpu/each_isa.inc.h"
