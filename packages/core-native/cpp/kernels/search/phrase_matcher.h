// Matches phrases as whole words in UTF-8 text that arrives a token at a time.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace steerbeam {

struct Pattern {
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> folded;  // As long as `bytes`.
  std::int32_t group;                // Any pattern of a group counts as an occurrence of it.
  bool bounded_start;                // No word character may come just before,
  bool bounded_end;                  // or just after.
};

struct Group {
  std::int32_t need;  // Occurrences to count, with no two overlapping.
  bool ordered;       // Whether they count only after those of the ordered groups before it.
};

struct Alphabet {
  std::vector<std::int32_t> word_ranges;  // Ascending pairs of [first, end) code points.
  // Code points that read as others of the same length in UTF-8. Empty where case matters.
  std::map<std::int32_t, std::int32_t> folds;
};

// All patterns advance together, bit-parallel (Baeza-Yates and Gonnet's shift-and), over bytes, so that every spelling
// by tokens counts. States are interned as they are met. A hypothesis therefore carries one integer, and what follows
// from a state can be worked out once.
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
  // [groups] confirmed occurrences; [groups] 1 where a further one stands unless a word character comes next;
  // [patterns] bytes of the longest unfinished match.
  std::vector<std::int32_t> describe(StateId id) const;

 private:
  using Bits = std::vector<std::uint64_t>;  // A bit for each byte of each pattern.

  struct State {
    Bits active;   // Set where the text ends with the pattern's bytes up to that one.
    Bits settled;  // The same before the character being read, where case is ignored.
    std::vector<std::int32_t> confirmed;
    std::vector<std::uint8_t> provisional;
    bool after_word = false;
    // The character being read: its bits so far, and its bytes read and to come.
    std::int32_t code_point = 0;
    std::uint8_t read = 0;
    std::uint8_t awaited = 0;

    auto operator<=>(const State&) const = default;
  };

  void feed(State& state, std::uint8_t byte) const;
  void shift(State& state, const Bits& holds) const;
  void read_folded(State& state) const;
  bool counts(const State& state, std::size_t group) const;
  void end_character(State& state, bool word) const;
  void confirm(State& state, std::size_t group, std::size_t bytes_since) const;
  bool is_word(std::int32_t code_point) const;
  StateId intern(const State& state);

  std::vector<Pattern> patterns_;
  std::vector<Group> groups_;
  Alphabet alphabet_;
  std::vector<std::size_t> first_bit_;  // [patterns]
  std::vector<Bits> holds_byte_;        // [256]
  std::vector<Bits> holds_folded_;      // [256]
  Bits starts_;
  Bits unbounded_starts_;
  std::map<State, StateId> ids_;
  std::vector<const State*> states_;
  State scratch_;
};

}  // namespace steerbeam
