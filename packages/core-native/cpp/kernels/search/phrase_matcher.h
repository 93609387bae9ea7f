// Matches phrases as whole words in UTF-8 text that arrives a token at a time.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

namespace steerbeam {

struct Pattern {
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> folded;  // The same in folded case, and as long.
  std::int32_t group;                // Any pattern of a group counts as an occurrence of it.
  bool bounded_start;                // No word character may come just before,
  bool bounded_end;                  // or just after.
  std::uint8_t lead;                 // Unless 0: so many word characters or more may come before, even so.
};

struct Group {
  std::int32_t need;  // Occurrences to count, with no two overlapping.
  bool ordered;       // Whether they count only after those of the ordered groups before it.
};

struct Alphabet {
  std::vector<std::int32_t> word_ranges;  // Ascending pairs of [first, end) code points.
  // Code points that read as others. After this folding, any run of spaces matches any other.
  std::map<std::int32_t, std::int32_t> folds;
};

// The patterns form one nondeterministic automaton over characters. A state also holds the bytes of an unfinished
// character, so every spelling by tokens counts. States are interned as they are met. A hypothesis therefore carries
// one integer, and what follows from a state can be worked out once.
class PhraseMatcher {
 public:
  using StateId = std::int32_t;
  // Before any text: where a word may start, and just after a word character that is no part of the text.
  static constexpr StateId kAtBoundary = 0;
  static constexpr StateId kAfterWord = 1;

  // Throws std::invalid_argument for an empty pattern or an unknown group.
  PhraseMatcher(std::vector<Pattern> patterns, std::vector<Group> groups, Alphabet alphabet);

  // These throw std::out_of_range for an unknown state.
  StateId advance(StateId id, std::span<const std::uint8_t> text);
  // Each group's confirmed occurrences.
  const std::vector<std::int32_t>& confirmed(StateId id) const;
  // A number that states share if they have confirmed the same. Then pairs, for what is under way: a pattern and the
  // bytes of an unfinished match of it; or ~group and 0, where one more occurrence stands unless a word character
  // follows.
  std::vector<std::int32_t> describe(StateId id);

 private:
  // A point in a pattern: before one of its characters, or at its end.
  struct Position {
    std::int32_t next;  // The folded character that follows, or kEnd.
    std::uint32_t pattern;
    std::uint32_t bytes;  // The pattern's bytes before this point.
  };

  using Tally = std::vector<std::int32_t>;  // Occurrences of each group.

  struct State {
    std::vector<std::uint32_t> active;     // Ascending positions. The text ends with the part of a pattern before each.
    const Tally* confirmed = nullptr;      // Interned, so that a state's size does not grow with the number of groups.
    std::vector<std::size_t> provisional;  // Ascending groups.
    bool after_word = false;
    std::uint8_t lead = 0;                  // The word characters that end the text, counted up to longest_lead_.
    std::array<std::uint8_t, 4> partial{};  // The first `read` bytes of an unfinished character.
    std::uint8_t read = 0;

    auto operator<=>(const State&) const = default;
  };

  void feed(State& state, std::uint8_t byte);
  void read_character(State& state, std::int32_t code_point);
  void step(State& state, std::int32_t character);
  std::uint32_t past_spaces(std::uint32_t position) const;
  bool may_start(const State& state, std::size_t pattern) const;
  bool counts(const State& state, std::size_t group) const;
  void confirm(State& state, std::size_t group);
  bool is_word(std::int32_t code_point) const;
  std::int32_t fold(std::int32_t code_point) const;
  StateId intern(const State& state);

  std::vector<Pattern> patterns_;
  std::vector<Group> groups_;
  Alphabet alphabet_;
  std::uint8_t longest_lead_ = 0;
  std::vector<Position> positions_;                            // Pattern by pattern.
  std::map<std::int32_t, std::vector<std::uint32_t>> starts_;  // The patterns' first positions, by their character.
  std::set<Tally> tallies_;
  std::map<const Tally*, std::int32_t> tally_numbers_;
  std::map<std::pair<const Tally*, std::size_t>, const Tally*> raised_;  // A tally with one more of a group.
  std::map<State, StateId> ids_;
  std::vector<const State*> states_;
  State scratch_;
  std::vector<std::uint32_t> reached_;  // Scratch.
};

}  // namespace steerbeam
