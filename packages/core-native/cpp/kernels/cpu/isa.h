// The instruction sets that kernels are written for, and the choice among them at run time.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace steerbeam {

// In ascending order: a CPU that runs one runs those of its architecture before it.
enum class Isa {
  kPortable,
  kNeon,     // Any Arm64.
  kNeonDot,  // With the dot-product instructions.
  kNeonI8mm,
  kAvx2,    // With FMA, F16C and BMI2.
  kAvx512,  // F, BW, DQ and VL.
  kAvx512Vnni,
};

std::string_view isa_name(Isa isa);
// Knows only those of this architecture.
std::optional<Isa> isa_named(std::string_view name);

// Those that this CPU runs, slowest first.
std::span<const Isa> supported_isas();

// The fastest supported one, or the one that the environment variable STEERBEAM_ISA names, if that is supported.
Isa default_isa();

}  // namespace steerbeam

// Functions between a BEGIN and the END are compiled for that target. Include standard headers before the BEGIN: their
// inline functions are shared across files, and must not come to hold instructions that some CPU lacks.
#define STEERBEAM_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define STEERBEAM_BEGIN_TARGET(features) \
  STEERBEAM_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define STEERBEAM_END_TARGET STEERBEAM_PRAGMA(clang attribute pop)
#else
#define STEERBEAM_BEGIN_TARGET(features) STEERBEAM_PRAGMA(GCC push_options) STEERBEAM_PRAGMA(GCC target(features))
#define STEERBEAM_END_TARGET STEERBEAM_PRAGMA(GCC pop_options)
#endif

#if defined(__x86_64__)
#define STEERBEAM_X86 1
#define STEERBEAM_BEGIN_AVX2 STEERBEAM_BEGIN_TARGET("avx2,fma,f16c,bmi,bmi2,popcnt")
#define STEERBEAM_BEGIN_AVX512 \
  STEERBEAM_BEGIN_TARGET("avx2,fma,f16c,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")
#elif defined(__aarch64__)
#define STEERBEAM_ARM 1
#if defined(__clang__)
#define STEERBEAM_BEGIN_NEON_DOT STEERBEAM_BEGIN_TARGET("dotprod")
#define STEERBEAM_BEGIN_NEON_I8MM STEERBEAM_BEGIN_TARGET("dotprod,i8mm")
#else
#define STEERBEAM_BEGIN_NEON_DOT STEERBEAM_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#define STEERBEAM_BEGIN_NEON_I8MM STEERBEAM_BEGIN_TARGET("arch=armv8.2-a+dotprod+i8mm")
#endif
#endif
