#include "kernels/text/porter.h"

#include <algorithm>
#include <array>
#include <bit>

namespace steerbeam::text {
namespace {

// Up to eight letters in one word, the last letter lowest, so that testing for a suffix is one comparison.
struct Suffix {
  std::uint64_t letters = 0;
  std::uint64_t mask = 0;
  std::size_t size = 0;

  consteval Suffix(const char* spelling) {
    for (; spelling[size] != '\0'; ++size) {
      letters = letters << 8 | static_cast<std::uint64_t>(spelling[size]);
      mask = mask << 8 | 0xFF;
    }
  }
};

struct Rule {
  Suffix suffix;
  std::string_view replacement;
};

// In each list the first suffix that fits decides, even if its condition then fails.
constexpr Rule kFixedForms[] = {
    {"sky", "sky"},         {"skies", "sky"},     {"dying", "die"},        {"lying", "lie"},
    {"tying", "tie"},       {"news", "news"},     {"innings", "inning"},   {"inning", "inning"},
    {"outings", "outing"},  {"outing", "outing"}, {"cannings", "canning"}, {"canning", "canning"},
    {"proceed", "proceed"}, {"exceed", "exceed"}, {"succeed", "succeed"},  {"howe", "howe"}};
constexpr Rule kPlurals[] = {{"sses", "ss"}, {"ies", "i"}, {"ss", "ss"}, {"s", ""}};
constexpr Rule kDoubleSuffixes[] = {{"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"},   {"anci", "ance"},
                                    {"izer", "ize"},    {"bli", "ble"},     {"entli", "ent"},   {"eli", "e"},
                                    {"ousli", "ous"},   {"ization", "ize"}, {"ation", "ate"},   {"ator", "ate"},
                                    {"alism", "al"},    {"iveness", "ive"}, {"fulness", "ful"}, {"ousness", "ous"},
                                    {"aliti", "al"},    {"iviti", "ive"},   {"biliti", "ble"},  {"fulli", "ful"}};
constexpr Rule kDerivations[] = {{"icate", "ic"}, {"ative", ""}, {"alize", "al"}, {"iciti", "ic"},
                                 {"ical", "ic"},  {"ful", ""},   {"ness", ""}};
constexpr Rule kEndings[] = {{"al", ""},   {"ance", ""}, {"ence", ""},  {"er", ""},   {"ic", ""},  {"able", ""},
                             {"ible", ""}, {"ant", ""},  {"ement", ""}, {"ment", ""}, {"ent", ""}, {"ou", ""},
                             {"ism", ""},  {"ate", ""},  {"iti", ""},   {"ous", ""},  {"ive", ""}, {"ize", ""}};

// For each last letter, modulo 32, a bit for each rule that ends in it. Most words then try no rule at all.
template <std::size_t kCount>
consteval std::array<std::uint32_t, 32> by_last_letter(const Rule (&rules)[kCount]) {
  std::array<std::uint32_t, 32> index{};
  for (std::size_t i = 0; i < kCount; ++i) index[rules[i].suffix.letters % 32] |= 1u << i;
  return index;
}

constexpr bool is_plain_vowel(char32_t c) {
  constexpr std::uint32_t kVowels =
      1 << ('a' - 'a') | 1 << ('e' - 'a') | 1 << ('i' - 'a') | 1 << ('o' - 'a') | 1 << ('u' - 'a');
  return (c - 'a' < 26) & (kVowels >> ((c - 'a') % 32) & 1);
}

// What the rules ask about the first letters of a word.
struct Shape {
  // Porter's m: how often a consonant follows a vowel.
  int measure = 0;
  // A bit for each of the last 32 letters, the last lowest.
  std::uint32_t vowels = 0;

  bool has_vowel() const { return measure > 0 || vowels != 0; }
};

class Word {
 public:
  explicit Word(std::span<char32_t> letters) : letters_(letters.data()) { resize(letters.size()); }

  Token token() const { return {letters_, size_}; }
  std::size_t size() const { return size_; }
  char32_t from_end(std::size_t back) const { return letters_[size_ - back]; }
  bool ends_with(Suffix suffix) const { return (tail_ & suffix.mask) == suffix.letters; }

  // Of the word less its last `dropped` letters. A y is a vowel after a consonant.
  Shape shape(std::size_t dropped) const {
    Shape shape;
    for (std::size_t i = 0; i + dropped < size_; ++i) {
      const bool after_vowel = shape.vowels & 1;
      const bool vowel = is_plain_vowel(letters_[i]) | ((letters_[i] == 'y') & (i > 0) & !after_vowel);
      shape.measure += after_vowel & !vowel;
      shape.vowels = shape.vowels << 1 | vowel;
    }
    return shape;
  }

  // Porter's *o, on a word of measure 1: it ends consonant, vowel, consonant, as "hop" does. NLTK adds "ow" and the
  // like.
  bool is_short(std::size_t dropped) const {
    const Shape stem = shape(dropped);
    if (stem.measure != 1 || (stem.vowels & 0b111) != 0b010) return false;
    const char32_t last = from_end(dropped + 1);
    return size_ - dropped == 2 || (last != 'w' && last != 'x' && last != 'y');
  }

  void replace_end(std::size_t dropped, std::string_view replacement = "") {
    std::ranges::copy(replacement, letters_ + size_ - dropped);
    resize(size_ - dropped + replacement.size());
  }

  template <const auto& kRules>
  const Rule* first_fit() const {
    static constexpr auto kIndex = by_last_letter(kRules);
    for (std::uint32_t left = kIndex[tail_ % 32]; left != 0; left &= left - 1) {
      const Rule& rule = kRules[std::countr_zero(left)];
      if (ends_with(rule.suffix)) return &rule;
    }
    return nullptr;
  }

  void apply(const Rule* rule, int min_measure) {
    if (rule && (min_measure == 0 || shape(rule->suffix.size).measure >= min_measure)) {
      replace_end(rule->suffix.size, rule->replacement);
    }
  }

 private:
  void resize(std::size_t size) {
    size_ = size;
    tail_ = 0;
    for (std::size_t i = size - std::min<std::size_t>(size, 8); i < size; ++i) {
      tail_ = tail_ << 8 | std::min<char32_t>(letters_[i], 0xFF);
    }
  }

  char32_t* letters_;
  std::size_t size_ = 0;
  std::uint64_t tail_ = 0;  // Packed as a Suffix is.
};

// Step 1b.
void strip_ed_or_ing(Word& word) {
  if (word.ends_with("ied")) return word.replace_end(word.size() == 4 ? 1 : 2);
  if (word.ends_with("eed")) {
    if (word.shape(3).measure > 0) word.replace_end(1);
    return;
  }
  const std::size_t ending = word.ends_with("ed") ? 2 : word.ends_with("ing") ? 3 : 0;
  if (ending == 0 || !word.shape(ending).has_vowel()) return;
  word.replace_end(ending);
  if (word.ends_with("at") || word.ends_with("bl") || word.ends_with("iz")) return word.replace_end(0, "e");
  const char32_t last = word.from_end(1);
  if (word.size() >= 2 && last == word.from_end(2) && !(word.shape(0).vowels & 1)) {
    if (last != 'l' && last != 's' && last != 'z') word.replace_end(1);
  } else if (word.ends_with("*d")) {
    // NLTK also takes the name of its double-consonant rule for a suffix.
    word.replace_end(2, "d");
  } else if (word.is_short(0)) {
    word.replace_end(0, "e");
  }
}

// Step 2.
void shorten_double_suffix(Word& word) {
  if (word.ends_with("alli") && word.shape(4).measure > 0) word.replace_end(2);
  if (word.ends_with("logi") && word.shape(3).measure > 0) return word.replace_end(1);
  word.apply(word.first_fit<kDoubleSuffixes>(), 1);
}

// Step 4.
void strip_ending(Word& word) {
  if (!word.ends_with("sion") && !word.ends_with("tion")) return word.apply(word.first_fit<kEndings>(), 2);
  if (word.shape(3).measure > 1) word.replace_end(3);
}

// Step 5.
void tidy_end(Word& word) {
  if (word.ends_with("e") && word.shape(1).measure > 0 && !word.is_short(1)) word.replace_end(1);
  if (word.ends_with("ll") && word.shape(1).measure > 1) word.replace_end(1);
}

}  // namespace

Token porter_stem(std::span<char32_t> letters) {
  Word word(letters);
  if (word.size() <= 2) return word.token();
  if (const Rule* fixed = word.first_fit<kFixedForms>(); fixed && fixed->suffix.size == word.size()) {
    word.apply(fixed, 0);
    return word.token();
  }
  if (word.size() == 4 && word.ends_with("ies")) {
    word.replace_end(1);
  } else {
    word.apply(word.first_fit<kPlurals>(), 0);
  }
  strip_ed_or_ing(word);
  if (word.ends_with("y") && word.size() > 2 && !(word.shape(1).vowels & 1)) word.replace_end(1, "i");
  shorten_double_suffix(word);
  word.apply(word.first_fit<kDerivations>(), 1);
  strip_ending(word);
  tidy_end(word);
  return word.token();
}

}  // namespace steerbeam::text
