// The reference implementations' tokenisers, each as one pass.
#pragma once

#include <vector>

#include "kernels/text/text.h"

namespace steerbeam::text {

enum class Splitting {
  kWhitespace,    // Python's str.split.
  kCharacters,    // Each code point but the spaces.
  k13a,           // sacreBLEU's default, after WMT's mteval-v13a.
  kZh,            // sacreBLEU's for Chinese: 13a's punctuation rules, and each Chinese character alone.
  kChrfWords,     // At spaces, and then one punctuation mark off the end or else the start.
  kRouge,         // rouge-score's: runs of a-z and 0-9, after lower-casing.
  kRougeUnicode,  // The same, but all beyond ASCII counts as letters: the caller has blanked the rest.
};

// Holds the tokens of one text at a time, and allocates only when a text is the longest yet.
class Tokenizer {
 public:
  // `stem` is for the ROUGE splittings, and leaves alone tokens that are short or not ASCII.
  explicit Tokenizer(Splitting splitting, bool stem = false) : splitting_(splitting), stem_(stem) {}

  std::span<const Token> split(Text text);
  // Replaces every token of the last text by its stem.
  std::span<const Token> stem_all();

  // For the ROUGE splittings: the count of tokens at the end of each line that has any.
  std::span<const std::uint32_t> line_ends() const { return line_ends_; }
  // Whether kRouge dropped letters outside a-z.
  bool dropped_letters() const { return dropped_letters_; }

 private:
  void add(const char32_t* begin, const char32_t* end) {
    if (begin != end) tokens_.emplace_back(begin, static_cast<std::size_t>(end - begin));
  }
  void split_at_spaces(std::span<char32_t> text);
  template <bool kChinese>
  void split_13a(std::span<char32_t> text);
  void split_rouge(std::span<char32_t> text);
  void end_line();

  Splitting splitting_;
  bool stem_;
  bool dropped_letters_ = false;
  std::u32string buffer_;
  std::vector<Token> tokens_;  // Views of buffer_.
  std::vector<std::uint32_t> line_ends_;
};

}  // namespace steerbeam::text
