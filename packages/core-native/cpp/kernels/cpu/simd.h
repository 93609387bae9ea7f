// A vector of floats for each instruction set, with the same operations in each, so that a kernel is written once and
// included once for each namespace here.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/isa.h"

#ifdef STEERBEAM_X86
// GCC 12 takes the intrinsics' own "undefined" vectors for mistakes.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
#endif

#ifdef STEERBEAM_ARM
#include <arm_neon.h>
#endif

// Each namespace has `Floats`, `kLanes`, the arithmetic operators, and:
//   splat(x), load(p), store(p, v)   unaligned
//   max(a, b), multiply_add(a, b, c) a * b + c, fused where the CPU can
//   shift_into_exponent(v)           the float whose bits are v's, shifted left past the mantissa
//   sum_of(v), max_of(v)             across the lanes

namespace steerbeam::portable {

// The compiler's generic vectors, which become SSE2 or NEON.
using Floats = float __attribute__((vector_size(16)));
using Bits = std::uint32_t __attribute__((vector_size(16)));
constexpr std::size_t kLanes = 4;

inline Floats splat(float x) { return Floats{x, x, x, x}; }
inline Floats load(const float* p) { return Floats{p[0], p[1], p[2], p[3]}; }
inline void store(float* p, Floats v) { __builtin_memcpy(p, &v, sizeof v); }
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
inline Floats shift_into_exponent(Floats v) { return std::bit_cast<Floats>(std::bit_cast<Bits>(v) << 23); }
inline float sum_of(Floats v) { return (v[0] + v[2]) + (v[1] + v[3]); }
inline float max_of(Floats v) { return std::max({v[0], v[1], v[2], v[3]}); }

#include "kernels/cpu/simd_math.inc.h"

}  // namespace steerbeam::portable

#ifdef STEERBEAM_X86

STEERBEAM_BEGIN_AVX2
namespace steerbeam::avx2 {

using Floats = __m256;
constexpr std::size_t kLanes = 8;

inline Floats splat(float x) { return _mm256_set1_ps(x); }
inline Floats load(const float* p) { return _mm256_loadu_ps(p); }
inline void store(float* p, Floats v) { _mm256_storeu_ps(p, v); }
inline Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
inline Floats shift_into_exponent(Floats v) {
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(v), 23));
}
inline float sum_of(Floats v) {
  const __m128 half = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
  const __m128 quarter = _mm_add_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_add_ss(quarter, _mm_movehdup_ps(quarter)));
}
inline float max_of(Floats v) {
  const __m128 half = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
  const __m128 quarter = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_max_ss(quarter, _mm_movehdup_ps(quarter)));
}

#include "kernels/cpu/simd_math.inc.h"

}  // namespace steerbeam::avx2
STEERBEAM_END_TARGET

STEERBEAM_BEGIN_AVX512
namespace steerbeam::avx512 {

using Floats = __m512;
constexpr std::size_t kLanes = 16;

inline Floats splat(float x) { return _mm512_set1_ps(x); }
inline Floats load(const float* p) { return _mm512_loadu_ps(p); }
inline void store(float* p, Floats v) { _mm512_storeu_ps(p, v); }
inline Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
inline Floats shift_into_exponent(Floats v) {
  return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(v), 23));
}
inline float sum_of(Floats v) { return _mm512_reduce_add_ps(v); }
inline float max_of(Floats v) { return _mm512_reduce_max_ps(v); }

#include "kernels/cpu/simd_math.inc.h"

}  // namespace steerbeam::avx512
STEERBEAM_END_TARGET

#endif

#ifdef STEERBEAM_ARM

// Later Arm instruction sets add only products of bytes, so they share this namespace.
namespace steerbeam::neon {

using Floats = portable::Floats;
constexpr std::size_t kLanes = 4;

inline Floats splat(float x) { return vdupq_n_f32(x); }
inline Floats load(const float* p) { return vld1q_f32(p); }
inline void store(float* p, Floats v) { vst1q_f32(p, v); }
// Not `fmax`: given a NaN, this must return `b`, as on x86.
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
using portable::shift_into_exponent;
inline float sum_of(Floats v) { return vaddvq_f32(v); }
inline float max_of(Floats v) { return vmaxvq_f32(v); }

#include "kernels/cpu/simd_math.inc.h"

}  // namespace steerbeam::neon

#endif

// The function `name` from the namespace of an instruction set.
#if defined(STEERBEAM_X86)
#define STEERBEAM_FOR_ISA(isa, name) \
  ((isa) >= Isa::kAvx512 ? avx512::name : (isa) >= Isa::kAvx2 ? avx2::name : portable::name)
#elif defined(STEERBEAM_ARM)
#define STEERBEAM_FOR_ISA(isa, name) ((isa) >= Isa::kNeon ? neon::name : portable::name)
#else
#define STEERBEAM_FOR_ISA(isa, name) (static_cast<void>(isa), portable::name)
#endif
