// Maps tokens to integer ids, once, so that every later comparison is of integers.
#pragma once

#include <vector>

#include "kernels/text/text.h"

namespace steerbeam::text {

// Numbers tokens from 1, in order of first occurrence.
class Vocabulary {
 public:
  // Stands for every token that was not added. Only references are added, so it matches nothing in them.
  static constexpr Symbol kAbsent = 0;

  Symbol add(Token token);
  Symbol find(Token token) const;
  // One more than the largest symbol.
  std::size_t limit() const { return entries_.size(); }
  // Takes time in proportion to the tokens, not to the table.
  void clear();

 private:
  struct Entry {
    std::uint32_t hash;
    std::uint32_t slot;
    std::size_t start;  // In letters_.
    std::size_t size;
  };

  // The slot that holds the token, or the empty one that would.
  std::uint32_t slot_of(Token token, std::uint32_t hash) const;
  Token spelling(const Entry& entry) const { return {letters_.data() + entry.start, entry.size}; }

  std::vector<Symbol> slots_ = std::vector<Symbol>(512, kAbsent);  // Open addressing, at most a quarter full.
  std::vector<Entry> entries_{Entry{}};                            // By symbol.
  std::vector<char32_t> letters_;
};

// Several sequences in one buffer.
template <typename T>
class Sequences {
 public:
  void clear() {
    values_.clear();
    ends_.clear();
  }
  void push(T value) { values_.push_back(value); }
  void end_sequence() { ends_.push_back(values_.size()); }
  void add(std::span<const T> sequence) {
    values_.insert(values_.end(), sequence.begin(), sequence.end());
    end_sequence();
  }

  std::size_t size() const { return ends_.size(); }
  std::span<const T> operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return {values_.data() + start, ends_[index] - start};
  }

 private:
  std::vector<T> values_;
  std::vector<std::size_t> ends_;
};

// An item's references and a candidate, numbered by the references' vocabulary.
class NumberedTexts {
 public:
  void clear() {
    vocabulary_.clear();
    references_.clear();
  }
  void add_reference(std::span<const Token> tokens);
  // The result is valid until the next call.
  Symbols number_candidate(std::span<const Token> tokens);

  const Sequences<Symbol>& references() const { return references_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }

 private:
  Vocabulary vocabulary_;
  Sequences<Symbol> references_;
  std::vector<Symbol> candidate_;
};

}  // namespace steerbeam::text
