// Dynamic beam allocation (Post and Vilar, 2018): one beam, shared among banks of equal progress.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace steerbeam {

// Chooses `width` candidates, or all if there are fewer, and returns their indices, best score first and the lower
// index on a tie. Each bank has an equal share, and the last bank has the remainder too. Slots that a bank cannot fill
// pass to the bank below; any left at the bottom go to the highest banks that can still use them.
// Throws std::invalid_argument for unequal lengths, a NaN, or a bank outside [0, bank_count).
std::vector<std::int32_t> allocate_banks(std::span<const double> scores, std::span<const std::int32_t> banks,
                                         std::int32_t bank_count, std::int32_t width);

}  // namespace steerbeam
