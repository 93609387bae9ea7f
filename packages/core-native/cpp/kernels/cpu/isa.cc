#include "kernels/cpu/isa.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace steerbeam {
namespace {

constexpr std::array kIsas{Isa::kPortable, Isa::kAvx2, Isa::kAvx512, Isa::kAvx512Vnni};
constexpr std::array<std::string_view, kIsas.size()> kNames{"portable", "avx2", "avx512", "avx512vnni"};

Isa best_isa() {
#ifdef STEERBEAM_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return Isa::kPortable;
  }
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (!avx512) return Isa::kAvx2;
  return __builtin_cpu_supports("avx512vnni") ? Isa::kAvx512Vnni : Isa::kAvx512;
#else
  return Isa::kPortable;
#endif
}

}  // namespace

std::string_view isa_name(Isa isa) { return kNames[static_cast<std::size_t>(isa)]; }

std::optional<Isa> isa_named(std::string_view name) {
  const auto found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return kIsas[found - kNames.begin()];
}

std::span<const Isa> supported_isas() { return std::span(kIsas).first(static_cast<std::size_t>(best_isa()) + 1); }

Isa default_isa() {
  static const Isa chosen = [] {
    const char* name = std::getenv("STEERBEAM_ISA");
    return std::min(best_isa(), isa_named(name ? name : "").value_or(best_isa()));
  }();
  return chosen;
}

}  // namespace steerbeam
