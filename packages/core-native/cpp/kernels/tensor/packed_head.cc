#include "kernels/tensor/packed_head.h"

#include <functional>
#include <numbers>

#include "kernels/cpu/simd_convert.h"
#include "kernels/tensor/float_head.h"

namespace steerbeam {
namespace {

// These keep sums within 32 bits. A product of two vectors is at most the product of their lengths. A weighted sum of
// values is at most kLargestValue times the total weight, to which rounding adds at most half for each token.
constexpr float kVectorLength = 32767;
constexpr float kLargestValue = 4095;
constexpr float kLargestWeight = 32767;
constexpr float kTotalWeight = 7 << 16;

constexpr std::size_t kTokensAhead = 8;
constexpr std::size_t kNextHeadBytes = 9 * 1024;
constexpr float kTiny = 1e-12f;
constexpr float kLaneNumbers[kMostLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// Of all the tokens of a head.
struct Scales {
  const float* keys;
  const float* values;
};

}  // namespace
}  // namespace steerbeam

#define STEERBEAM_KERNEL "kernels/tensor/packed_head.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

// At most kTileRows lookups. The first tile to read a head finds it in memory, not in a cache, and so prefetches.
void attend_tile(HeadPages pages, const Scales& scales, std::span<Lookup> lookups, float scale, bool first,
                 const std::byte* next, Isa isa, Scratch& scratch) {
  const PackedHead& head = pages.front();
  const auto multiply = tile_kernels(isa).multiply_words;
  const std::size_t count = lookups.size(), visible = std::ranges::max(lookups, {}, &Lookup::visible).visible;
  const std::size_t begin = first_seen(lookups);
  const auto page_end = [&](std::size_t token) { return std::min((token / head.tokens + 1) * head.tokens, visible); };
  // Queries and then weights; products and then weighted sums. The extra keeps rows out of each other's cache sets.
  const std::size_t stride = std::max(round_up(visible, kTileColumns), 2 * head.padded_size()) + 2 * kMostLanes;
  const Rows<std::int16_t> words{scratch.words.hold<std::int16_t>(kTileRows * stride), stride};
  const Rows<std::int32_t> sums{scratch.sums.hold<std::int32_t>(kTileRows * stride), stride};
  float* scores = scratch.floats.hold<float>(stride);
  const auto sweep = [&](const std::byte* panels, std::size_t panel_bytes, std::size_t groups, std::size_t columns,
                         std::size_t ahead, const std::int16_t* left, std::int32_t* into) {
    for (std::size_t column = 0; column < columns; column += kTileColumns) {
      multiply({left, stride * sizeof(std::int16_t), count, panels + column / kPanelColumns * panel_bytes, panel_bytes,
                groups, into + column, stride, first ? ahead : 0, first ? kCacheLine : 0});
    }
  };

  float factors[kTileRows];
  for (std::size_t i = 0; i < count; ++i) {
    factors[i] = scale * STEERBEAM_FOR_ISA(isa, round_vector)(lookups[i].query, head.size, words[i]);
  }
  for (std::size_t token = begin; token < visible; token = page_end(token)) {
    sweep(pages[token / head.tokens].keys() + token % head.tokens / kPanelColumns * head.key_panel_bytes(),
          head.key_panel_bytes(), head.key_groups(), page_end(token) - token, kTilePanels * head.key_panel_bytes(),
          words.data, sums.data + token);
  }
  // Nothing is read from memory during the softmax, so that is the time to fetch the start of the next head.
  const std::size_t early = std::min<std::size_t>(head.bytes(), kNextHeadBytes) / count;
  for (std::size_t i = 0; i < count; ++i) {
    if (first && next) prefetch(next + i * early, early);
    factors[i] = STEERBEAM_FOR_ISA(isa, weigh_tokens)(scales, lookups[i], sums[i], factors[i], scores, words[i]);
    std::fill(words[i] + begin, words[i] + lookups[i].hidden, 0);
    std::fill(words[i] + lookups[i].visible, words[i] + round_up(visible, 2), 0);
  }
  for (std::size_t token = begin; token < visible; token = page_end(token)) {
    // A later page's sums land beside the totals.
    const PackedHead& page = pages[token / head.tokens];
    const std::size_t beside = token > begin ? head.padded_size() : 0;
    sweep(page.values() + token % head.tokens / 2 * kCacheLine, page.value_panel_bytes(),
          divide_up(page_end(token) - token, 2), head.size, kStreamAhead, words.data + token, sums.data + beside);
    for (std::size_t i = 0; token > begin && i < count; ++i)
      std::transform(sums[i], sums[i] + head.size, sums[i] + beside, sums[i], std::plus{});
  }
  for (std::size_t i = 0; i < count; ++i)
    STEERBEAM_FOR_ISA(isa, scale_sums)(sums[i], head.size, factors[i], lookups[i].output);
}

Scales scales_of(HeadPages pages, Scratch& scratch) {
  if (pages.size() == 1) return {pages[0].key_scales(), pages[0].value_scales()};
  const std::size_t tokens = pages.size() * pages[0].tokens;
  float* all = scratch.head.hold<float>(2 * tokens);
  for (std::size_t at = 0; at < pages.size(); ++at) {
    std::copy_n(pages[at].key_scales(), pages[at].padded_tokens(), all + at * pages[0].tokens);
    std::copy_n(pages[at].value_scales(), pages[at].padded_tokens(), all + tokens + at * pages[0].tokens);
  }
  return {all, all + tokens};
}

}  // namespace

void pack_head(const PackedHead& head, TokenRange range, Rows<const float> keys, Rows<const float> values, Isa isa,
               Scratch& scratch) {
  // Products read whole tiles, so the rest of the last one must hold numbers.
  const std::size_t groups = head.key_groups(), panel_bytes = head.key_panel_bytes();
  const std::size_t padded_end = round_up(range.end, kTileColumns);
  const std::size_t fresh = std::max(divide_up(range.first, kPanelColumns), range.end / kPanelColumns);
  std::memset(head.keys() + fresh * panel_bytes, 0, (padded_end / kPanelColumns - fresh) * panel_bytes);
  if (head.floats) return pack_float_head(head, range, keys, values);

  std::fill(head.key_scales() + range.end, head.key_scales() + padded_end, 0.0f);
  std::fill(head.value_scales() + range.end, head.value_scales() + padded_end, 0.0f);
  std::int16_t* words = scratch.words.hold<std::int16_t>(head.padded_size());
  for (std::size_t token = range.first, row = 0; token < range.end; ++token, ++row) {
    if (token + kTokensAhead < range.end) prefetch(keys[row + kTokensAhead], head.size);
    head.key_scales()[token] = STEERBEAM_FOR_ISA(isa, round_vector)(keys[row], head.size, words);
    std::byte* column = head.keys() + token / kPanelColumns * panel_bytes + token % kPanelColumns * kGroupBytes;
    for (std::size_t group = 0; group < groups; ++group)
      std::memcpy(column + group * kCacheLine, words + 2 * group, kGroupBytes);
  }
  STEERBEAM_FOR_ISA(isa, pack_values)(head, range, values);
}

void copy_tokens(const PackedHead& from, const PackedHead& to, std::size_t count) {
  const std::size_t padded = round_up(count, kTileColumns);
  std::memcpy(to.key_scales(), from.key_scales(), padded * sizeof(float));
  std::memcpy(to.value_scales(), from.value_scales(), padded * sizeof(float));
  std::memcpy(to.keys(), from.keys(), padded / kPanelColumns * from.key_panel_bytes());
  const std::size_t line_bytes = PackedHead{count, from.size, from.floats}.value_panel_bytes();
  for (std::size_t panel = 0; panel < from.padded_size() / kPanelColumns; ++panel) {
    std::memcpy(to.values() + panel * to.value_panel_bytes(), from.values() + panel * from.value_panel_bytes(),
                line_bytes);
  }
}

void attend_to_head(HeadPages pages, std::span<Lookup> lookups, float scale, Isa isa, Scratch& scratch, bool more) {
  const PackedHead& head = pages.front();
  const std::byte* following = more ? (head + 1).data : nullptr;
  if (head.floats) return attend_to_float_head(pages, lookups, scale, isa, scratch);
  const Scales scales = scales_of(pages, scratch);
  for (std::size_t first = 0; first < lookups.size(); first += kTileRows) {
    for (std::size_t next = first + kTileRows; next < std::min(lookups.size(), first + 2 * kTileRows); ++next) {
      prefetch(lookups[next].query, head.size);
      prefetch(lookups[next].output, head.size);
    }
    attend_tile(pages, scales, lookups.subspan(first, std::min(kTileRows, lookups.size() - first)), scale, first == 0,
                following, isa, scratch);
  }
}

}  // namespace steerbeam
