// One attention head's keys and values, for a context that is written once and read by many rows: a source or a prompt.
//
// In an int8 model they are 16-bit whole numbers with a scale for each token. That is the size of fp16 and a little
// more exact, and both products of attention then run through tile.h, at twice the rate of floats and with no
// conversion. In an fp32 model they are floats in the same panels, and the scales are not used.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/tensor/tile.h"
#include "kernels/tensor/workspace.h"

namespace steerbeam {

// A view of `bytes()` bytes that start on a cache line.
struct PackedHead {
  std::size_t tokens;
  std::size_t size;
  bool floats;
  std::byte* data = nullptr;

  std::size_t padded_tokens() const { return round_up(tokens, kTileColumns); }
  std::size_t padded_size() const { return round_up(size, kTileColumns); }
  // Keys have a column for each token, and values have one for each dimension.
  std::size_t key_groups() const { return divide_up(size, floats ? 1 : 2); }
  std::size_t key_panel_bytes() const { return key_groups() * kCacheLine; }
  std::size_t value_panel_bytes() const { return divide_up(tokens, floats ? 1 : 2) * kCacheLine; }
  std::size_t key_bytes() const { return padded_tokens() / kPanelColumns * key_panel_bytes(); }
  std::size_t value_bytes() const { return padded_size() / kPanelColumns * value_panel_bytes(); }
  std::size_t bytes() const { return 2 * padded_tokens() * sizeof(float) + key_bytes() + value_bytes(); }

  float* key_scales() const { return reinterpret_cast<float*>(data); }
  float* value_scales() const { return key_scales() + padded_tokens(); }
  std::byte* keys() const { return data + 2 * padded_tokens() * sizeof(float); }
  std::byte* values() const { return keys() + key_bytes(); }

  // The head `count` places on, where heads lie one after another.
  PackedHead operator+(std::size_t count) const { return {tokens, size, floats, data + count * bytes()}; }
};

// One query of one head.
struct Lookup {
  const float* query;      // [size]
  float* output;           // [size]
  std::size_t visible;     // It sees no token from this one on.
  const float* bias;       // [visible], added to the scores, or null.
  std::size_t hidden = 0;  // Nor this many at the start, which is less than `visible`.
  float log_sum_exp = 0;   // Of the scores, on return: what is needed to merge this with attention over other tokens.
};

// Where the first tile of tokens that any of them sees begins.
inline std::size_t first_seen(std::span<const Lookup> lookups) {
  return std::ranges::min(lookups, {}, &Lookup::hidden).hidden / kTileColumns * kTileColumns;
}

// Some tokens of a head.
struct TokenRange {
  std::size_t first;
  std::size_t end;
};

// keys, values: a row of `head.size` for each token of the range. The tokens before it must be there already. A head is
// the same to the bit however its tokens were divided.
void pack_head(const PackedHead& head, TokenRange range, Rows<const float> keys, Rows<const float> values, Isa isa,
               Scratch& scratch);

// Copies the first tokens of a head that differs only in its length.
void copy_tokens(const PackedHead& from, const PackedHead& to, std::size_t count);

// A head in parts, which several trees may share. All but the last have one length, a multiple of kTileColumns.
using HeadPages = std::span<const PackedHead>;

// A score is `scale` times the product of a query and a key. `more` says that the head after this one is read next.
void attend_to_head(HeadPages pages, std::span<Lookup> lookups, float scale, Isa isa, Scratch& scratch,
                    bool more = false);

}  // namespace steerbeam
