#include "kernels/search/phrase_matcher.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace steerbeam {
namespace {

constexpr std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << (index % 64); }
bool test(std::span<const std::uint64_t> bits, std::size_t index) { return bits[index / 64] & bit(index); }
void set(std::span<std::uint64_t> bits, std::size_t index) { bits[index / 64] |= bit(index); }
void clear(std::span<std::uint64_t> bits, std::size_t index) { bits[index / 64] &= ~bit(index); }

}  // namespace

PhraseMatcher::PhraseMatcher(std::vector<Pattern> patterns, std::vector<Group> groups, Alphabet alphabet)
    : patterns_(std::move(patterns)), groups_(std::move(groups)), alphabet_(std::move(alphabet)) {
  std::size_t bits = 0;
  for (const Pattern& pattern : patterns_) {
    if (pattern.bytes.empty() || pattern.folded.size() != pattern.bytes.size() ||
        static_cast<std::size_t>(pattern.group) >= groups_.size()) {
      throw std::invalid_argument("A pattern needs at least one byte, and a group that has a count.");
    }
    first_bit_.push_back(bits);
    bits += pattern.bytes.size();
  }
  const Bits none((bits + 63) / 64);
  holds_byte_.assign(256, none);
  holds_folded_ = holds_byte_;
  starts_ = unbounded_starts_ = none;
  for (std::size_t p = 0; p < patterns_.size(); ++p) {
    set(starts_, first_bit_[p]);
    if (!patterns_[p].bounded_start) set(unbounded_starts_, first_bit_[p]);
    for (std::size_t i = 0; i < patterns_[p].bytes.size(); ++i) {
      set(holds_byte_[patterns_[p].bytes[i]], first_bit_[p] + i);
      set(holds_folded_[patterns_[p].folded[i]], first_bit_[p] + i);
    }
  }

  State start;
  start.active = none;
  if (!alphabet_.folds.empty()) start.settled = none;
  start.confirmed.resize(groups_.size());
  start.provisional.resize(groups_.size());
  intern(start);
  start.after_word = true;
  intern(start);
}

PhraseMatcher::StateId PhraseMatcher::advance(StateId id, std::span<const std::uint8_t> text) {
  scratch_ = *states_.at(id);
  for (const std::uint8_t byte : text) feed(scratch_, byte);
  return intern(scratch_);
}

std::vector<std::int32_t> PhraseMatcher::describe(StateId id) const {
  const State& state = *states_.at(id);
  std::vector<std::int32_t> values = state.confirmed;
  values.insert(values.end(), state.provisional.begin(), state.provisional.end());
  for (std::size_t p = 0; p < patterns_.size(); ++p) {
    std::size_t matched = patterns_[p].bytes.size() - 1;
    while (matched > 0 && !test(state.active, first_bit_[p] + matched - 1)) --matched;
    values.push_back(static_cast<std::int32_t>(matched));
  }
  return values;
}

// Malformed UTF-8 reads as a replacement character, which is no word character.
void PhraseMatcher::feed(State& state, std::uint8_t byte) const {
  const int leading_ones = std::countl_one(byte);
  if (state.awaited > 0 && leading_ones != 1) end_character(state, false);
  shift(state, holds_byte_[byte]);
  ++state.read;
  if (state.awaited > 0) {
    state.code_point = state.code_point << 6 | (byte & 0x3F);
    if (--state.awaited > 0) return;
  } else if (leading_ones >= 2 && leading_ones <= 4) {
    state.code_point = byte & (0x7F >> leading_ones);
    state.awaited = static_cast<std::uint8_t>(leading_ones - 1);
    return;
  } else if (leading_ones > 0) {
    return end_character(state, false);
  } else {
    state.code_point = byte;
  }
  if (!alphabet_.folds.empty()) read_folded(state);
  end_character(state, is_word(state.code_point));
}

// Half a character has no case yet, so it is matched as typed. A whole one is read again, folded.
void PhraseMatcher::read_folded(State& state) const {
  const auto fold = alphabet_.folds.find(state.code_point);
  const std::int32_t code_point = fold == alphabet_.folds.end() ? state.code_point : fold->second;
  const int tail = state.read - 1;
  const int lead = tail == 0 ? 0 : 0xFF00 >> state.read;
  state.active = state.settled;
  shift(state, holds_folded_[(lead | code_point >> 6 * tail) & 0xFF]);
  for (int left = tail - 1; left >= 0; --left) shift(state, holds_folded_[0x80 | (code_point >> 6 * left & 0x3F)]);
}

void PhraseMatcher::shift(State& state, const Bits& holds) const {
  const Bits& may_start = state.after_word ? unbounded_starts_ : starts_;
  std::uint64_t carry = 0;
  for (std::size_t i = 0; i < state.active.size(); ++i) {
    const std::uint64_t moved = (state.active[i] << 1 | carry) & ~starts_[i];
    carry = state.active[i] >> 63;
    state.active[i] = (moved | may_start[i]) & holds[i];
  }
}

// Settles the matches that waited for this character, then notes those that end with it.
void PhraseMatcher::end_character(State& state, bool word) const {
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    if (state.provisional[group] && !word) confirm(state, group, state.read);
    state.provisional[group] = 0;
  }
  for (std::size_t p = 0; p < patterns_.size(); ++p) {
    const Pattern& pattern = patterns_[p];
    if (!test(state.active, first_bit_[p] + pattern.bytes.size() - 1)) continue;
    if (!counts(state, pattern.group)) continue;
    state.provisional[pattern.group] = pattern.bounded_end;
    if (!pattern.bounded_end) confirm(state, pattern.group, 0);
  }
  state.after_word = word;
  state.code_point = state.read = state.awaited = 0;
  if (!alphabet_.folds.empty()) state.settled = state.active;
}

// Whether an occurrence is owed, and has its turn.
bool PhraseMatcher::counts(const State& state, std::size_t group) const {
  for (std::size_t earlier = 0; groups_[group].ordered && earlier < group; ++earlier) {
    if (groups_[earlier].ordered && state.confirmed[earlier] < groups_[earlier].need) return false;
  }
  return state.confirmed[group] < groups_[group].need;
}

// Counts a match that ended `bytes_since` ago, and forgets the unfinished matches that may not overlap it.
void PhraseMatcher::confirm(State& state, std::size_t group, std::size_t bytes_since) const {
  ++state.confirmed[group];
  for (std::size_t p = 0; p < patterns_.size(); ++p) {
    const auto other = static_cast<std::size_t>(patterns_[p].group);
    if (other != group && !(other > group && groups_[group].ordered && groups_[other].ordered)) continue;
    for (std::size_t i = bytes_since; i < patterns_[p].bytes.size(); ++i) clear(state.active, first_bit_[p] + i);
  }
}

bool PhraseMatcher::is_word(std::int32_t code_point) const {
  const auto& ranges = alphabet_.word_ranges;
  return (std::ranges::upper_bound(ranges, code_point) - ranges.begin()) % 2 == 1;
}

PhraseMatcher::StateId PhraseMatcher::intern(const State& state) {
  const auto [entry, added] = ids_.try_emplace(state, static_cast<StateId>(states_.size()));
  if (added) states_.push_back(&entry->first);
  return entry->second;
}

}  // namespace steerbeam
