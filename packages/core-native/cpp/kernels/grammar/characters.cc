#include "kernels/grammar/characters.h"

#include <algorithm>

namespace steerbeam {
namespace {

constexpr std::int32_t kFirstSurrogate = 0xd800;
constexpr std::int32_t kLastSurrogate = 0xdfff;
// By the length in bytes.
constexpr std::int32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};

}  // namespace

Ranges merged(Ranges ranges) {
  std::ranges::sort(ranges);
  Ranges result;
  for (const Range& range : ranges) {
    if (result.empty() || range.first > result.back().last + 1) result.push_back(range);
    result.back().last = std::max(result.back().last, range.last);
  }
  return result;
}

bool covers(const Ranges& set, Range range) {
  const auto found = std::ranges::lower_bound(set, range.first, {}, &Range::last);
  return found != set.end() && found->first <= range.first && found->last >= range.last;
}

std::optional<std::int32_t> first_in(const Ranges& set, Range within) {
  const auto found = std::ranges::lower_bound(set, within.first, {}, &Range::last);
  if (found == set.end() || found->first > within.last) return std::nullopt;
  return std::max(found->first, within.first);
}

std::optional<std::int32_t> first_in_both(const Ranges& set, const Ranges& other, Range within) {
  for (auto own = first_in(set, within); own;) {
    const auto others = first_in(other, {*own, within.last});
    if (!others || others == own) return others;
    own = first_in(set, {*others, within.last});
  }
  return std::nullopt;
}

const Ranges& plain_characters() {
  static const Ranges plain{
      {' ', '!'}, {'#', '['}, {']', 0x2027}, {0x202a, kFirstSurrogate - 1}, {kLastSurrogate + 1, kLastCodePoint}};
  return plain;
}

std::optional<Partial> Partial::after(std::uint8_t byte) const {
  Partial next;
  if (missing > 0) {
    if (byte >> 6 != 2) return std::nullopt;
    next = {bits << 6 | (byte & 0x3f), missing - 1, length};
  } else {
    if (byte < 0xc2 || byte > 0xf4) return std::nullopt;
    const std::int32_t bytes = byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
    next = {byte & (0x7f >> bytes), bytes - 1, bytes};
  }
  const Range reach = next.range();
  if (reach.first > reach.last) return std::nullopt;
  return next;
}

Range Partial::range() const {
  const std::int32_t first = bits << 6 * missing;
  std::int32_t last = std::min(first + (1 << 6 * missing) - 1, kLastCodePoint);
  if (last >= kFirstSurrogate && last <= kLastSurrogate) last = kFirstSurrogate - 1;
  return {std::max(first, kLeast[length]), last};
}

bool Partial::takes_any() const { return range().last - range().first + 1 == 1 << 6 * missing; }

std::uint8_t Partial::byte_towards(std::int32_t code_point) const {
  if (missing > 0) return static_cast<std::uint8_t>(0x80 | (code_point >> 6 * (missing - 1) & 0x3f));
  if (code_point < kLeast[2]) return static_cast<std::uint8_t>(code_point);
  const int bytes = code_point < kLeast[3] ? 2 : code_point < kLeast[4] ? 3 : 4;
  return static_cast<std::uint8_t>(0xff00 >> bytes | code_point >> 6 * (bytes - 1));
}

std::optional<std::vector<std::int32_t>> code_points_of(std::span<const std::uint8_t> bytes) {
  std::vector<std::int32_t> code_points;
  Partial partial;
  for (const std::uint8_t byte : bytes) {
    const auto next = byte < 0x80 && partial.missing == 0 ? Partial{byte, 0, 1} : partial.after(byte);
    if (!next) return std::nullopt;
    partial = *next;
    if (partial.missing == 0) code_points.push_back(partial.bits);
  }
  if (partial.missing > 0) return std::nullopt;
  return code_points;
}

}  // namespace steerbeam
