#include "kernels/search/banks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace steerbeam {
namespace {

// [banks] candidates in each bank -> [banks] slots, none of which stays empty.
std::vector<std::int32_t> share_slots(std::span<const std::int32_t> counts, std::int32_t width) {
  const auto banks = static_cast<std::int32_t>(counts.size());
  std::vector<std::int32_t> slots(banks);
  std::int32_t spare = width % banks;
  for (const std::int32_t share : {width / banks, 0}) {
    for (std::int32_t bank = banks - 1; bank >= 0; --bank) {
      const std::int32_t taken = std::min(spare + share, counts[bank] - slots[bank]);
      slots[bank] += taken;
      spare += share - taken;
    }
  }
  return slots;
}

}  // namespace

std::vector<std::int32_t> allocate_banks(std::span<const double> scores, std::span<const std::int32_t> banks,
                                         std::int32_t bank_count, std::int32_t width) {
  if (scores.size() != banks.size()) throw std::invalid_argument("scores and banks must have the same length.");
  if (bank_count < 1 || width < 0) throw std::invalid_argument("bankCount must be positive, and width not negative.");
  std::vector<std::int32_t> counts(bank_count);
  for (std::size_t i = 0; i < banks.size(); ++i) {
    if (banks[i] < 0 || banks[i] >= bank_count || std::isnan(scores[i])) {
      throw std::invalid_argument("Each candidate needs a score that is a number, and a bank below bankCount.");
    }
    ++counts[banks[i]];
  }
  auto slots = share_slots(counts, width);

  std::vector<std::int32_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](auto a, auto b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  std::vector<std::int32_t> chosen;
  for (const std::int32_t index : order) {
    if (slots[banks[index]]-- > 0) chosen.push_back(index);
  }
  return chosen;
}

}  // namespace steerbeam
