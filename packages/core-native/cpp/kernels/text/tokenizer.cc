#include "kernels/text/tokenizer.h"

#include <algorithm>
#include <array>

#include "kernels/text/porter.h"

namespace steerbeam::text {
namespace {

constexpr bool is_digit(char32_t c) { return c - '0' < 10; }

// For each ASCII character, its lower case if it is a letter or a digit, and otherwise 0.
constexpr auto kFolded = [] {
  std::array<std::uint8_t, 128> folded{};
  for (std::uint8_t c = '0'; c <= '9'; ++c) folded[c] = c;
  for (std::uint8_t c = 'a'; c <= 'z'; ++c) folded[c] = folded[c - 'a' + 'A'] = c;
  return folded;
}();

constexpr bool is_punctuation(char32_t c) { return c > ' ' && c < 0x7F && kFolded[c] == 0; }

// Goes by Unicode block, which is close enough for a warning: all but the blocks of punctuation, symbols and emoji.
constexpr bool is_other_letter(char32_t c) {
  return (c >= 0xC0 && c < 0x2000 && c != U'×' && c != U'÷') || (c >= 0x2C00 && c < 0x2E00) ||
         (c >= 0x3040 && c < 0xD800) || (c >= 0xF900 && c < 0xFE00) || (c >= 0xFF21 && c < 0xFFE0) ||
         (c >= 0x10000 && c < 0x1F000) || (c >= 0x20000 && c < 0xE0000);
}

// What sacreBLEU's zh tokeniser sets apart. It means to list Unicode's Extension B, but a mistyped escape makes that
// range U+2001 to U+2A6D, which is punctuation and symbols. Published scores depend on the mistake.
constexpr bool is_chinese(char32_t c) {
  constexpr char32_t kRanges[][2] = {{0x4E00, 0x9FBB}, {0x2001, 0x2A6D}, {0x2E80, 0x2FDF}, {0x2FF0, 0x303F},
                                     {0x3100, 0x312F}, {0x31A0, 0x31EF}, {0x3200, 0x4DB5}, {0xF900, 0xFA2D},
                                     {0xFA30, 0xFA6A}, {0xFA70, 0xFAD9}, {0xFE10, 0xFE1F}, {0xFE30, 0xFE4F},
                                     {0xFF00, 0xFFEF}};
  return std::ranges::any_of(kRanges, [c](const auto& range) { return c >= range[0] && c <= range[1]; });
}

std::span<char32_t> trim(std::span<char32_t> text) {
  while (!text.empty() && is_space(text.back())) text = text.first(text.size() - 1);
  while (!text.empty() && is_space(text.front())) text = text.subspan(1);
  return text;
}

// One pass of Python's str.replace, in place. `to` is no longer than `from`.
std::span<char32_t> replace_all(std::span<char32_t> text, Token from, Token to) {
  const Token view(text.data(), text.size());
  std::size_t size = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (view[i] == from[0] && view.substr(i).starts_with(from)) {
      i += from.size();
      for (const char32_t c : to) text[size++] = c;
    } else {
      text[size++] = text[i++];
    }
  }
  return text.first(size);
}

// What 13a does before it splits.
std::span<char32_t> strip_markup(std::span<char32_t> text) {
  text = trim(text);
  int suspects = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    suspects |= int{text[i - 1] == '<'} | (text[i - 1] == '&') | (int{text[i - 1] == '-'} & (text[i] == '\n'));
  }
  if (!suspects) return text;
  constexpr Token kReplacements[][2] = {{U"<skipped>", U""}, {U"-\n", U""},   {U"&quot;", U"\""},
                                        {U"&amp;", U"&"},    {U"&lt;", U"<"}, {U"&gt;", U">"}};
  for (const auto& [from, to] : kReplacements) text = replace_all(text, from, to);
  return text;
}

}  // namespace

std::span<const Token> Tokenizer::split(Text text) {
  tokens_.clear();
  line_ends_.clear();
  dropped_letters_ = false;
  const std::span<char32_t> characters = decode(text, buffer_);
  switch (splitting_) {
    case Splitting::kWhitespace:
    case Splitting::kChrfWords:
      split_at_spaces(characters);
      break;
    case Splitting::kCharacters:
      for (const char32_t& c : characters) {
        if (!is_space(c)) add(&c, &c + 1);
      }
      break;
    case Splitting::k13a:
      split_13a<false>(strip_markup(characters));
      break;
    case Splitting::kZh:
      split_13a<true>(trim(characters));
      break;
    case Splitting::kRouge:
    case Splitting::kRougeUnicode:
      split_rouge(characters);
      break;
  }
  return tokens_;
}

std::span<const Token> Tokenizer::stem_all() {
  for (Token& token : tokens_) token = porter_stem({buffer_.data() + (token.data() - buffer_.data()), token.size()});
  return tokens_;
}

void Tokenizer::split_at_spaces(std::span<char32_t> text) {
  const char32_t* const end = text.data() + text.size();
  for (const char32_t* at = text.data(); at != end;) {
    const char32_t* const start = std::find_if_not(at, end, is_space);
    at = std::find_if(start, end, is_space);
    const char32_t* cut = at;
    if (splitting_ == Splitting::kChrfWords && start != at) {
      cut = is_punctuation(at[-1]) ? at - 1 : is_punctuation(*start) ? start + 1 : at;
    }
    add(start, cut);
    add(cut, at);
  }
}

// The reference makes four passes of regular expressions, which come to this. A full stop or comma stands alone after a
// non-digit, unless that was itself such a mark, since matches do not overlap; and it stands alone before a non-digit.
// 13a pads the text with spaces and zh does not, so for zh the ends of the text are not non-digits.
template <bool kChinese>
void Tokenizer::split_13a(std::span<char32_t> text) {
  const char32_t* const begin = text.data();
  const char32_t* const end = begin + text.size();
  const char32_t* start = begin;
  const char32_t* overlapped = nullptr;
  for (const char32_t* at = begin; at != end; ++at) {
    const char32_t c = *at;
    if (c < 128 && kFolded[c] != 0) continue;
    if (is_space(c)) {
      add(start, at);
      start = at + 1;
      continue;
    }
    const bool after_digit = at != begin && is_digit(at[-1]);
    bool alone = c == '-' ? after_digit : (is_punctuation(c) && c != '\'') || (kChinese && is_chinese(c));
    if (c == '.' || c == ',') {
      if (!after_digit && at != overlapped && !(kChinese && at == begin)) {
        overlapped = at + 1;
      } else {
        alone = at + 1 == end ? !kChinese : !is_digit(at[1]);
      }
    }
    if (!alone) continue;
    add(start, at);
    add(at, at + 1);
    start = at + 1;
  }
  add(start, end);
}

void Tokenizer::split_rouge(std::span<char32_t> text) {
  char32_t* start = text.data();
  bool ascii = true;
  const auto end_token = [&](char32_t* end) {
    if (stem_ && ascii && end - start > 3) {
      tokens_.push_back(porter_stem({start, end}));
    } else {
      add(start, end);
    }
    ascii = true;
  };
  for (char32_t& c : text) {
    if (c < 128 && kFolded[c] != 0) {
      c = kFolded[c];
    } else if (c >= 128 && splitting_ == Splitting::kRougeUnicode) {
      ascii = false;
    } else if (c == U'\u212A') {
      c = 'k';  // The Kelvin sign's lower case.
    } else {
      dropped_letters_ |= c >= 128 && is_other_letter(c);
      // The lower case of İ is an i and then a combining dot, which ends the token.
      const bool dotted_i = c == U'İ';
      if (dotted_i) c = 'i';
      end_token(&c + dotted_i);
      start = &c + 1;
      if (c == '\n') end_line();
    }
  }
  end_token(text.data() + text.size());
  end_line();
}

void Tokenizer::end_line() {
  const auto count = static_cast<std::uint32_t>(tokens_.size());
  if (count > (line_ends_.empty() ? 0 : line_ends_.back())) line_ends_.push_back(count);
}

}  // namespace steerbeam::text
