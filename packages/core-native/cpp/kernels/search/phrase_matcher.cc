#include "kernels/search/phrase_matcher.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace steerbeam {
namespace {

constexpr std::int32_t kEnd = -1;
// Malformed UTF-8 reads as this, which is no word character.
constexpr std::int32_t kReplacement = 0xFFFD;

// The length of the UTF-8 sequence that a byte begins, or 1 if it can begin none.
std::size_t sequence_length(std::uint8_t lead) {
  return lead >= 0xC2 && lead <= 0xF4 ? static_cast<std::size_t>(std::countl_one(lead)) : 1;
}

std::int32_t decode(std::span<const std::uint8_t> sequence) {
  if (sequence.size() == 1) return sequence[0] < 0x80 ? sequence[0] : kReplacement;
  std::int32_t code_point = sequence[0] & (0x7F >> sequence.size());
  for (const std::uint8_t byte : sequence.subspan(1)) code_point = code_point << 6 | (byte & 0x3F);
  constexpr std::int32_t kLeast[] = {0x80, 0x800, 0x10000};
  return code_point < kLeast[sequence.size() - 2] ? kReplacement : code_point;
}

}  // namespace

PhraseMatcher::PhraseMatcher(std::vector<Pattern> patterns, std::vector<Group> groups, Alphabet alphabet)
    : patterns_(std::move(patterns)), groups_(std::move(groups)), alphabet_(std::move(alphabet)) {
  for (std::uint32_t p = 0; p < patterns_.size(); ++p) {
    const std::span<const std::uint8_t> folded = patterns_[p].folded;
    if (folded.empty() || folded.size() != patterns_[p].bytes.size() ||
        static_cast<std::size_t>(patterns_[p].group) >= groups_.size()) {
      throw std::invalid_argument("A pattern needs at least one byte, and a group that has a count.");
    }
    longest_lead_ = std::max(longest_lead_, patterns_[p].lead);
    const auto first = static_cast<std::uint32_t>(positions_.size());
    for (std::size_t at = 0; at < folded.size();) {
      const auto sequence = folded.subspan(at, std::min(sequence_length(folded[at]), folded.size() - at));
      positions_.push_back({fold(decode(sequence)), p, static_cast<std::uint32_t>(at)});
      at += sequence.size();
    }
    positions_.push_back({kEnd, p, static_cast<std::uint32_t>(folded.size())});
    starts_[positions_[first].next].push_back(first);
  }

  State start;
  start.confirmed = &*tallies_.emplace(groups_.size()).first;
  intern(start);
  start.after_word = true;
  intern(start);
}

PhraseMatcher::StateId PhraseMatcher::advance(StateId id, std::span<const std::uint8_t> text) {
  scratch_ = *states_.at(id);
  for (const std::uint8_t byte : text) feed(scratch_, byte);
  return intern(scratch_);
}

const std::vector<std::int32_t>& PhraseMatcher::confirmed(StateId id) const { return *states_.at(id)->confirmed; }

std::vector<std::int32_t> PhraseMatcher::describe(StateId id) {
  const State& state = *states_.at(id);
  std::vector<std::int32_t> values{tally_numbers_.try_emplace(state.confirmed, tally_numbers_.size()).first->second};
  for (const std::size_t group : state.provisional) values.insert(values.end(), {~static_cast<std::int32_t>(group), 0});
  // An unfinished character cannot be folded yet, so it extends a match only by the pattern's own bytes.
  const auto note = [&](std::size_t pattern, std::size_t bytes) {
    const auto rest = std::span(patterns_[pattern].bytes).subspan(bytes);
    if (rest.size() > state.read &&
        std::ranges::equal(rest.first(state.read), std::span(state.partial).first(state.read))) {
      values.insert(values.end(), {static_cast<std::int32_t>(pattern), static_cast<std::int32_t>(bytes + state.read)});
    }
  };
  for (const std::uint32_t at : state.active) {
    note(positions_[at].pattern, positions_[at].bytes);
    if (state.read > 0) note(positions_[at].pattern, positions_[past_spaces(at)].bytes);
  }
  for (std::size_t pattern = 0; state.read > 0 && pattern < patterns_.size(); ++pattern) {
    if (may_start(state, pattern)) note(pattern, 0);
  }
  return values;
}

void PhraseMatcher::feed(State& state, std::uint8_t byte) {
  if (state.read > 0 && std::countl_one(byte) != 1) read_character(state, kReplacement);
  state.partial[state.read++] = byte;
  if (state.read == sequence_length(state.partial[0])) {
    read_character(state, decode(std::span(state.partial).first(state.read)));
  }
}

// Settles the matches that waited for this character, then notes those that end with it.
void PhraseMatcher::read_character(State& state, std::int32_t code_point) {
  const bool word = is_word(code_point);
  for (const std::size_t group : state.provisional) {
    if (!word) confirm(state, group);
  }
  state.provisional.clear();
  step(state, fold(code_point));
  for (const std::uint32_t at : reached_) {
    // A match that was confirmed in this loop may have ruled this one out.
    if (positions_[at].next != kEnd || std::erase(state.active, at) == 0) continue;
    const Pattern& pattern = patterns_[positions_[at].pattern];
    if (!counts(state, pattern.group)) continue;
    std::erase(state.provisional, static_cast<std::size_t>(pattern.group));
    if (pattern.bounded_end) {
      state.provisional.push_back(pattern.group);
    } else {
      confirm(state, pattern.group);
    }
  }
  std::ranges::sort(state.provisional);
  state.after_word = word;
  state.lead = static_cast<std::uint8_t>(word ? std::min<int>(state.lead + 1, longest_lead_) : 0);
  state.partial = {};
  state.read = 0;
}

// Moves the active positions over a folded character, and leaves a copy of them in reached_. Spaces in the text pair
// off with those of a pattern's run; the surplus on either side is skipped.
void PhraseMatcher::step(State& state, std::int32_t character) {
  reached_.clear();
  for (const std::uint32_t at : state.active) {
    const std::uint32_t from = character == ' ' ? at : past_spaces(at);
    if (positions_[from].next == character && character != kEnd) {
      reached_.push_back(from + 1);
    } else if (character == ' ' && positions_[at - 1].next == ' ') {
      reached_.push_back(at);
    }
  }
  if (const auto found = starts_.find(character); found != starts_.end()) {
    for (const std::uint32_t at : found->second) {
      if (may_start(state, positions_[at].pattern)) reached_.push_back(at + 1);
    }
  }
  std::ranges::sort(reached_);
  reached_.erase(std::unique(reached_.begin(), reached_.end()), reached_.end());
  state.active = reached_;
}

// For an active position within a run of spaces, the end of the run. Any other position stays.
std::uint32_t PhraseMatcher::past_spaces(std::uint32_t position) const {
  while (positions_[position - 1].next == ' ' && positions_[position].next == ' ') ++position;
  return position;
}

bool PhraseMatcher::may_start(const State& state, std::size_t pattern) const {
  const std::uint8_t lead = patterns_[pattern].lead;
  return !(state.after_word && patterns_[pattern].bounded_start) || (lead > 0 && state.lead >= lead);
}

// Whether an occurrence is owed, and has its turn.
bool PhraseMatcher::counts(const State& state, std::size_t group) const {
  const Tally& confirmed = *state.confirmed;
  for (std::size_t earlier = 0; groups_[group].ordered && earlier < group; ++earlier) {
    if (groups_[earlier].ordered && confirmed[earlier] < groups_[earlier].need) return false;
  }
  return confirmed[group] < groups_[group].need;
}

// Counts a match that has just ended, and forgets the unfinished matches that may not overlap it.
void PhraseMatcher::confirm(State& state, std::size_t group) {
  const Tally*& raised = raised_[{state.confirmed, group}];
  if (!raised) {
    Tally tally = *state.confirmed;
    ++tally[group];
    raised = &*tallies_.insert(std::move(tally)).first;
  }
  state.confirmed = raised;
  std::erase_if(state.active, [&](std::uint32_t at) {
    const auto other = static_cast<std::size_t>(patterns_[positions_[at].pattern].group);
    return other == group || (other > group && groups_[group].ordered && groups_[other].ordered);
  });
}

bool PhraseMatcher::is_word(std::int32_t code_point) const {
  const auto& ranges = alphabet_.word_ranges;
  return (std::ranges::upper_bound(ranges, code_point) - ranges.begin()) % 2 == 1;
}

std::int32_t PhraseMatcher::fold(std::int32_t code_point) const {
  const auto found = alphabet_.folds.find(code_point);
  return found == alphabet_.folds.end() ? code_point : found->second;
}

PhraseMatcher::StateId PhraseMatcher::intern(const State& state) {
  const auto [entry, added] = ids_.try_emplace(state, static_cast<StateId>(states_.size()));
  if (added) states_.push_back(&entry->first);
  return entry->second;
}

}  // namespace steerbeam
