#include "kernels/cpu/isa.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#if defined(STEERBEAM_X86)
#include <cpuid.h>
#elif defined(STEERBEAM_ARM) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(STEERBEAM_ARM) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(STEERBEAM_ARM) && defined(_WIN32)
#include <windows.h>
#endif

namespace steerbeam {
namespace {

// In the order of `Isa`.
constexpr std::string_view kNames[] = {"portable", "neon", "neondot", "neoni8mm", "avx2", "avx512", "avx512vnni"};

#if defined(STEERBEAM_X86)

constexpr std::array kIsas{Isa::kPortable, Isa::kAvx2, Isa::kAvx512, Isa::kAvx512Vnni};

// __builtin_cpu_supports would need a run-time library that not every toolchain links.
Isa best_isa() {
  const auto all = [](std::uint32_t found, std::uint32_t wanted) { return (found & wanted) == wanted; };
  std::uint32_t a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_POPCNT) ||
      !__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
    return Isa::kPortable;
  }
  // The registers that the system saves when it switches threads.
  constexpr std::uint32_t kAvxState = 0x06, kAvx512State = 0xE6;
  std::uint32_t saved;
  asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!all(saved, kAvxState) || !all(b, bit_AVX2 | bit_BMI | bit_BMI2)) return Isa::kPortable;
  if (!all(saved, kAvx512State) || !all(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) return Isa::kAvx2;
  return all(c, bit_AVX512VNNI) ? Isa::kAvx512Vnni : Isa::kAvx512;
}

#elif defined(STEERBEAM_ARM)

constexpr std::array kIsas{Isa::kPortable, Isa::kNeon, Isa::kNeonDot, Isa::kNeonI8mm};

// Only the system may ask an Arm CPU. The numbers are written out because older headers lack them.
Isa best_isa() {
#if defined(__linux__)
  constexpr unsigned long kAsimdDp = 1 << 20, kI8mm = 1 << 13;
  const bool dot = getauxval(AT_HWCAP) & kAsimdDp, i8mm = getauxval(AT_HWCAP2) & kI8mm;
#elif defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    std::size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  const bool dot = has("hw.optional.arm.FEAT_DotProd"), i8mm = has("hw.optional.arm.FEAT_I8MM");
#elif defined(_WIN32)
  constexpr DWORD kArmV82Dp = 43, kArmV82I8mm = 66;
  const bool dot = IsProcessorFeaturePresent(kArmV82Dp), i8mm = IsProcessorFeaturePresent(kArmV82I8mm);
#else
  const bool dot = false, i8mm = false;
#endif
  return !dot ? Isa::kNeon : i8mm ? Isa::kNeonI8mm : Isa::kNeonDot;
}

#else

constexpr std::array kIsas{Isa::kPortable};

Isa best_isa() { return Isa::kPortable; }

#endif

}  // namespace

std::string_view isa_name(Isa isa) { return kNames[static_cast<std::size_t>(isa)]; }

std::optional<Isa> isa_named(std::string_view name) {
  const auto found = std::ranges::find(kIsas, name, isa_name);
  if (found == kIsas.end()) return std::nullopt;
  return *found;
}

std::span<const Isa> supported_isas() {
  // In a virtual machine, asking the CPU takes microseconds.
  static const std::span<const Isa> supported(kIsas.begin(), std::ranges::upper_bound(kIsas, best_isa()));
  return supported;
}

Isa default_isa() {
  static const Isa chosen = [] {
    const char* name = std::getenv("STEERBEAM_ISA");
    const Isa best = supported_isas().back();
    return std::min(best, isa_named(name ? name : "").value_or(best));
  }();
  return chosen;
}

}  // namespace steerbeam
