// Whether an n-gram matches is unpredictable, so these loops add up conditions and never branch on them.
#include "kernels/text/ngrams.h"

#include <algorithm>
#include <bit>

namespace steerbeam::text {

// Open addressing over the first 2^k slots, so that a small order stays in the nearest cache.
class NgramMatcher::Table {
 public:
  // Sparse enough that a second probe is rare, unless the text is so long that memory matters more.
  static std::size_t size_for(std::size_t grams) {
    return std::bit_ceil(std::max(std::min<std::size_t>(grams * 8, 4096), grams * 2) + 2);
  }

  Table(Slot* slots, std::size_t size) : slots_(slots), mask_(size - 1), shift_(std::countl_zero(mask_)) {}

  static std::uint64_t key_of(Gram prefix, Symbol last) { return (std::uint64_t{prefix.slot} + 1) << 32 | last; }

  // The slot that holds the key, or the empty one that would.
  std::uint32_t find(std::uint64_t key) const {
    std::uint64_t slot = key * 0x9E3779B97F4A7C15 >> shift_;
    while (std::min(slots_[slot].key ^ key, slots_[slot].key) != 0) slot = (slot + 1) & mask_;
    return static_cast<std::uint32_t>(slot);
  }

  Slot& operator[](std::uint32_t slot) const { return slots_[slot]; }

 private:
  Slot* slots_;
  std::uint64_t mask_;
  int shift_;
};

namespace {

// Drops the last n-gram if the text has no symbol to extend it with.
template <typename Gram>
std::span<Gram> extensible(std::span<Gram> grams, Symbols text, std::size_t order) {
  return grams.first(grams.size() - (!grams.empty() && grams.back().start + order > text.size()));
}

}  // namespace

template <bool kSeveralReferences>
std::uint32_t NgramMatcher::match(Table table, Symbols reference, std::span<Gram>& grams, std::size_t order) {
  std::uint32_t matches = 0;
  Gram* kept = grams.data();
  for (const Gram gram : extensible(grams, reference, order)) {
    const std::uint32_t at = table.find(Table::key_of(gram, reference[gram.start + order - 1]));
    Slot& slot = table[at];
    const bool found = slot.count != 0;
    bool gain = slot.matched < slot.count;
    if constexpr (kSeveralReferences) gain &= (seen_[at] += found) > slot.matched;
    slot.matched += gain;
    matches += gain;
    *kept = {gram.start, at};
    kept += found;
  }
  grams = {grams.data(), kept};
  if constexpr (kSeveralReferences) {
    for (const Gram gram : grams) seen_[gram.slot] = 0;
  }
  return matches;
}

std::span<const std::uint32_t> NgramMatcher::count(Symbols candidate, std::span<const Symbols> references,
                                                   std::size_t orders) {
  const auto grow = [](auto& buffer, std::size_t size) {
    if (buffer.size() < size) buffer.resize(size);
  };
  const bool several = references.size() > 1;
  std::size_t total = candidate.size();
  for (const Symbols reference : references) total += reference.size();
  grow(grams_, total);
  grow(occupied_, candidate.size());
  grow(slots_, Table::size_for(candidate.size()));
  if (several) grow(seen_, slots_.size());

  auto start_grams = [next = grams_.data()](Symbols text) mutable {
    const std::span grams(next, text.size());
    for (std::uint32_t i = 0; i < text.size(); ++i) *next++ = {i, 0};
    return grams;
  };
  std::span<Gram> grams = start_grams(candidate);
  live_.clear();
  for (const Symbols reference : references) live_.push_back(start_grams(reference));

  for (std::size_t order = 1; order <= orders; ++order) {
    grams = extensible(grams, candidate, order);
    const Table table(slots_.data(), Table::size_for(grams.size()));
    std::uint32_t* occupied = occupied_.data();
    for (Gram& gram : grams) {
      const std::uint64_t key = Table::key_of(gram, candidate[gram.start + order - 1]);
      const std::uint32_t at = table.find(key);
      gram.slot = *occupied = at;
      table[at].key = key;
      occupied += table[at].count++ == 0;
    }
    matches_[order - 1] = 0;
    for (std::size_t i = 0; i < references.size(); ++i) {
      matches_[order - 1] += several ? match<true>(table, references[i], live_[i], order)
                                     : match<false>(table, references[i], live_[i], order);
    }
    Gram* kept = grams.data();
    for (const Gram gram : grams) {
      *kept = gram;
      kept += table[gram.slot].matched != 0;
    }
    grams = {grams.data(), kept};
    for (const std::uint32_t at : std::span(occupied_.data(), occupied)) table[at] = {};
  }
  return {matches_, orders};
}

}  // namespace steerbeam::text
