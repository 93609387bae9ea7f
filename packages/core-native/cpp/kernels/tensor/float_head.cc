#include "kernels/tensor/float_head.h"

#include "kernels/cpu/simd_convert.h"

#define STEERBEAM_KERNEL "kernels/tensor/float_head.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

// A long head does not fit in the second-level cache, so several tiles of queries use each part of it in turn.
constexpr std::size_t kQueriesAtOnce = 4 * kTileRows;
constexpr std::size_t kValuesAtOnce = 256;

void attend(HeadPages pages, std::span<Lookup> lookups, float scale, Isa isa, Scratch& scratch) {
  const PackedHead& head = pages.front();
  const auto multiply = tile_kernels(isa).multiply_floats;
  const std::size_t count = lookups.size(), visible = std::ranges::max(lookups, {}, &Lookup::visible).visible;
  // The extra keeps rows out of each other's cache sets.
  const std::size_t stride = round_up(visible, kTileColumns) + kMostLanes;
  const Rows<float> queries{scratch.words.hold<float>(count * head.size), head.size};
  const Rows<float> scores{scratch.floats.hold<float>(count * stride), stride};
  for (std::size_t i = 0; i < count; ++i) std::copy_n(lookups[i].query, head.size, queries[i]);

  const std::size_t key_panel = head.key_panel_bytes(), begin = first_seen(lookups);
  for (std::size_t token = begin; token < visible; token += kTileColumns) {
    for (std::size_t i = 0; i < count; i += kTileRows) {
      multiply({queries[i], head.size * sizeof(float), std::min(kTileRows, count - i),
                pages[token / head.tokens].keys() + token % head.tokens / kPanelColumns * key_panel, key_panel,
                head.size, scores[i] + token, stride, i == 0 ? kTilePanels * key_panel : 0, i == 0 ? kCacheLine : 0});
    }
  }
  float factors[kQueriesAtOnce];
  for (std::size_t i = 0; i < count; ++i)
    factors[i] = 1 / STEERBEAM_FOR_ISA(isa, weigh_floats)(lookups[i], scale, {begin, visible}, scores[i]);

  const auto add = STEERBEAM_FOR_ISA(isa, add_scaled);
  const std::size_t at_once = pages.size() > 1 ? head.tokens : kValuesAtOnce;
  alignas(kCacheLine) float sums[kTileRows * kTileColumns];
  for (std::size_t column = 0; column < head.size; column += kTileColumns) {
    for (std::size_t token = begin, end; token < visible; token = end) {
      end = std::min((token / at_once + 1) * at_once, visible);
      const PackedHead& page = pages[token / head.tokens];
      const std::size_t value_panel = page.value_panel_bytes();
      for (std::size_t i = 0; i < count; i += kTileRows) {
        const std::size_t rows = std::min(kTileRows, count - i);
        multiply({scores[i] + token, stride * sizeof(float), rows,
                  page.values() + column / kPanelColumns * value_panel + token % head.tokens * kCacheLine, value_panel,
                  end - token, sums, kTileColumns, i == 0 ? kStreamAhead : 0, i == 0 ? kCacheLine : 0});
        for (std::size_t row = 0; row < rows; ++row) {
          add(sums + row * kTileColumns, std::min(kTileColumns, head.size - column), factors[i + row], token == begin,
              lookups[i + row].output + column);
        }
      }
    }
  }
}

}  // namespace

void pack_float_head(const PackedHead& head, TokenRange range, Rows<const float> keys, Rows<const float> values) {
  auto* key_panels = reinterpret_cast<float*>(head.keys());
  auto* value_panels = reinterpret_cast<float*>(head.values());
  for (std::size_t token = range.first, row = 0; token < range.end; ++token, ++row) {
    float* column = key_panels + token / kPanelColumns * head.size * kPanelColumns + token % kPanelColumns;
    for (std::size_t i = 0; i < head.size; ++i) column[i * kPanelColumns] = keys[row][i];
    for (std::size_t i = 0; i < head.padded_size(); i += kPanelColumns) {
      float* line = value_panels + i * head.tokens + token * kPanelColumns;
      const std::size_t count = i < head.size ? std::min(kPanelColumns, head.size - i) : 0;
      std::fill(std::copy_n(values[row] + std::min(i, head.size), count, line), line + kPanelColumns, 0.0f);
    }
  }
}

void attend_to_float_head(HeadPages pages, std::span<Lookup> lookups, float scale, Isa isa, Scratch& scratch) {
  for (std::size_t first = 0; first < lookups.size(); first += kQueriesAtOnce)
    attend(pages, lookups.subspan(first, std::min(kQueriesAtOnce, lookups.size() - first)), scale, isa, scratch);
}

}  // namespace steerbeam
