// Sets of code points, and the parts of UTF-8 that a matcher needs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace steerbeam {

constexpr std::int32_t kLastCodePoint = 0x10ffff;

// Both ends are in it.
struct Range {
  std::int32_t first;
  std::int32_t last;

  auto operator<=>(const Range&) const = default;
};

// Ascending, and none touches the next.
using Ranges = std::vector<Range>;

Ranges merged(Ranges ranges);
bool covers(const Ranges& set, Range range);
// The lowest code point of `within` that the set has, or that both sets have.
std::optional<std::int32_t> first_in(const Ranges& set, Range within);
std::optional<std::int32_t> first_in_both(const Ranges& set, const Ranges& other, Range within);

// What a JSON string holds unescaped, less the line separators that a pattern's dot leaves out.
const Ranges& plain_characters();

// The first bytes of a character.
struct Partial {
  std::int32_t bits = 0;
  std::int32_t missing = 0;
  std::int32_t length = 0;

  // Nothing, if no character goes on so. At a character's start, `byte` is not ASCII.
  std::optional<Partial> after(std::uint8_t byte) const;
  // The characters that it may become.
  Range range() const;
  // Whether any continuation bytes at all would finish it.
  bool takes_any() const;
  // The next byte on the way to a code point of its range.
  std::uint8_t byte_towards(std::int32_t code_point) const;
};

// Nothing, unless the bytes are whole characters.
std::optional<std::vector<std::int32_t>> code_points_of(std::span<const std::uint8_t> bytes);

}  // namespace steerbeam
