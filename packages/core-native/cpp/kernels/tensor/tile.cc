#include "kernels/tensor/tile.h"

#include <cstring>

#include "kernels/cpu/simd.h"
#include "kernels/tensor/nibbles.h"
#include "kernels/tensor/tile_arm.h"

namespace steerbeam::portable {
namespace {

using Sums = std::uint32_t __attribute__((vector_size(16)));
using SignedSums = std::int32_t __attribute__((vector_size(16)));
using Words = std::uint16_t __attribute__((vector_size(16)));
using SignedWords = std::int16_t __attribute__((vector_size(16)));
constexpr std::size_t kVectorsAtOnce = 2;
constexpr int kByteLimit = 127;

inline Sums low_words(Sums v) { return Sums(SignedSums(v << 16) >> 16); }
inline Sums high_words(Sums v) { return Sums(SignedSums(v) >> 16); }

inline Sums dot_bytes(Sums sums, Sums right, Sums left) {
  // Each product fits in 16 bits.
  const auto even = Sums((Words(right) & 0xFF) * Words(SignedWords(Words(left) << 8) >> 8));
  const auto odd = Sums((Words(right) >> 8) * Words(SignedWords(left) >> 8));
  return sums + low_words(even) + high_words(even) + low_words(odd) + high_words(odd);
}
inline Sums dot_words(Sums sums, Sums right, Sums left) {
  return sums + low_words(right) * low_words(left) + high_words(right) * high_words(left);
}

#include "kernels/tensor/tile.inc.h"

}  // namespace
}  // namespace steerbeam::portable

// On x86 the instruction that adds to a sum is written as assembly. Given the intrinsic, GCC copies each sum to another
// register and back, and runs out of registers.
#ifdef STEERBEAM_X86

STEERBEAM_BEGIN_AVX2
namespace steerbeam::avx2 {
namespace {

using Sums = std::uint32_t __attribute__((vector_size(32)));
constexpr std::size_t kVectorsAtOnce = 2;
constexpr int kByteLimit = 64;

// Twelve sums and their operands take all 16 registers, so the ones are read from memory.
constexpr Sums kOnes = Sums{} + 0x00010001;

inline Sums dot_bytes(Sums sums, Sums right, Sums left) {
  Sums products;
  asm("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
      : "+x"(sums), "=&x"(products)
      : "x"(right), "x"(left), "m"(kOnes));
  return sums;
}
inline Sums dot_words(Sums sums, Sums right, Sums left) {
  Sums products;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(right), "x"(left));
  return sums;
}

#include "kernels/tensor/tile.inc.h"

}  // namespace
}  // namespace steerbeam::avx2
STEERBEAM_END_TARGET

STEERBEAM_BEGIN_AVX512
namespace steerbeam::avx512 {
namespace {

using Sums = std::uint32_t __attribute__((vector_size(64)));
constexpr std::size_t kVectorsAtOnce = 4;
constexpr int kByteLimit = 64;

inline Sums dot_bytes(Sums sums, Sums right, Sums left) {
  Sums products;
  asm("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
      : "+v"(sums), "=&v"(products)
      : "v"(right), "v"(left), "v"(Sums{} + 0x00010001));
  return sums;
}
inline Sums dot_words(Sums sums, Sums right, Sums left) {
  Sums products;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(right), "v"(left));
  return sums;
}

#include "kernels/tensor/tile.inc.h"

}  // namespace
}  // namespace steerbeam::avx512

namespace steerbeam::avx512vnni {
namespace {

using avx512::Floats;
using avx512::multiply_add;
using Sums = std::uint32_t __attribute__((vector_size(64)));
constexpr std::size_t kVectorsAtOnce = 4;
constexpr int kByteLimit = 127;

inline Sums dot_bytes(Sums sums, Sums right, Sums left) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(right), "v"(left));
  return sums;
}
inline Sums dot_words(Sums sums, Sums right, Sums left) {
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(right), "v"(left));
  return sums;
}

#include "kernels/tensor/tile.inc.h"

}  // namespace
}  // namespace steerbeam::avx512vnni
STEERBEAM_END_TARGET

#endif

namespace steerbeam {

const TileKernels& tile_kernels(Isa isa) {
#ifdef STEERBEAM_X86
  if (isa >= Isa::kAvx512Vnni) return avx512vnni::kTileKernels;
#endif
#ifdef STEERBEAM_ARM
  return isa >= Isa::kNeon ? arm_tile_kernels(isa) : portable::kTileKernels;
#else
  return STEERBEAM_FOR_ISA(isa, kTileKernels);
#endif
}

}  // namespace steerbeam
