// The types of texts, tokens and token ids that the metrics share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace steerbeam::text {

// UTF-16, as JavaScript holds it.
using Text = std::u16string_view;
// Code points, which is what the Python references count.
using Token = std::u32string_view;
// A number that stands for a token or a character: two are equal when the numbers are.
using Symbol = char32_t;
using Symbols = std::span<const Symbol>;

// Python's str.isspace.
constexpr bool is_space(char32_t c) {
  constexpr std::uint64_t kAsciiSpaces = 0x1F0003E00;  // U+0009 to U+000D, and U+001C to U+0020.
  if (c < 0x85) return (c < 64) & (kAsciiSpaces >> (c % 64) & 1);
  return c == 0x85 || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 ||
         c == 0x202F || c == 0x205F || c == 0x3000;
}

// Copies code units to `out` and returns their bitwise or, which bounds the largest. The loop becomes vector code.
inline char16_t widen(Text text, char32_t* out) {
  char16_t bits = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    out[i] = text[i];
    bits |= text[i];
  }
  return bits;
}

// Joins the surrogate pairs among `units`, in place, and returns the new length. A lone surrogate stands for itself.
inline std::size_t join_surrogates(std::span<char32_t> units) {
  std::size_t size = 0;
  for (std::size_t i = 0; i < units.size(); ++i) {
    char32_t c = units[i];
    if (c >> 10 == 0x36 && i + 1 < units.size() && units[i + 1] >> 10 == 0x37) {
      c = 0x10000 + ((c - 0xD800) << 10) + (units[++i] - 0xDC00);
    }
    units[size++] = c;
  }
  return size;
}

// Returns the code points of `text`, held in `buffer`. The buffer only grows, so reuse neither allocates nor fills.
inline std::span<char32_t> decode(Text text, std::u32string& buffer) {
  if (buffer.size() < text.size()) buffer.resize(text.size());
  const std::span units(buffer.data(), text.size());
  return widen(text, buffer.data()) < 0xD800 ? units : units.first(join_surrogates(units));
}

}  // namespace steerbeam::text
