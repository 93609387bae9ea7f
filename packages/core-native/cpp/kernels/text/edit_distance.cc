// Edit distance over code points or words. Items are gathered into windows, so that their pairs can share vectors.
#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/text/levenshtein.h"
#include "kernels/text/measure.h"
#include "kernels/text/short_distance.h"
#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

// A window closes when it would fill the L1 and L2 caches, unless it has too few items to sort into even groups.
constexpr std::size_t kWindowUnits = 1 << 14;
constexpr std::size_t kWindowItems = 128;
constexpr std::size_t kMaxWindowUnits = 1 << 18;

// Code points below this stand for themselves. The rest are renumbered, to keep the table of masks small.
constexpr Symbol kAscii = 128;

constexpr std::size_t kWidth = 3;

// JavaScript's white space is some of Python's, and U+FEFF.
bool may_be_blank(Text text) {
  for (const char16_t unit : text) {
    if (!is_space(unit) && unit != 0xFEFF) return false;
  }
  return true;
}

class EditDistance final : public Measure {
 public:
  explicit EditDistance(const EditSettings& settings)
      : words_(settings.words),
        solve_short_(settings.words ? nullptr : short_solver(settings.isa)),
        levenshtein_(settings.isa) {}

  std::size_t width() const override { return kWidth; }

  void prepare(std::span<const Text> references) override {
    item_.assign(1, Text{});
    item_.insert(item_.end(), references.begin(), references.end());
  }

  void score(Text candidate, std::span<double> row) override {
    item_.front() = candidate;
    const Item item = item_;
    score_all({&item, 1}, row);
  }

  void score_all(std::span<const Item> items, std::span<double> rows) override {
    std::size_t first = 0;
    std::size_t units = 0;
    for (std::size_t end = 1; end <= items.size(); ++end) {
      for (const Text text : items[end - 1]) units += text.size();
      if (end < items.size() && units < (end - first < kWindowItems ? kMaxWindowUnits : kWindowUnits)) continue;
      score_window(items.subspan(first, end - first), units, &rows[kWidth * first]);
      first = end;
      units = 0;
    }
  }

 private:
  // A pair that is left to `levenshtein_`.
  struct Deferred {
    double* row;
    std::size_t longer;
  };

  // Keeps the better of a row and a pair's result. `longer` is the length of the pair's longer sequence.
  static void improve(double* row, std::size_t distance, std::size_t longer) {
    const auto edits = static_cast<double>(distance);
    row[0] = std::min(row[0], edits);
    row[1] = std::max(row[1], 1 - edits / static_cast<double>(std::max(longer, std::size_t{1})));
  }

  bool is_short(Text candidate, Text reference) const {
    return solve_short_ && std::max(candidate.size(), reference.size()) <= kShortUnits;
  }

  void solve_short_pairs(std::span<const Item> items) {
    short_pairs_.clear();
    for (const Item item : items) {
      for (const Text& text : item.subspan(1)) {
        if (is_short(item.front(), text)) short_pairs_.emplace_back() = {item.front(), text};
      }
    }
    short_distances_.resize(short_pairs_.size());
    if (!short_pairs_.empty()) solve_short_(short_pairs_, short_distances_.data());
  }

  void score_window(std::span<const Item> items, std::size_t units, double* row) {
    solve_short_pairs(items);
    if (symbols_.size() < units) symbols_.resize(units);
    vocabulary_.clear();
    pairs_.clear();
    deferred_.clear();
    Symbol* next = symbols_.data();
    const std::uint32_t* short_distance = short_distances_.data();
    for (const Item item : items) {
      row[0] = HUGE_VAL;
      row[1] = 0;
      row[2] = std::ranges::any_of(item, may_be_blank);
      std::optional<Symbols> candidate;
      for (const Text text : item.subspan(1)) {
        if (const auto distance = is_short(item.front(), text) ? *short_distance++ : kUnsolved; distance != kUnsolved) {
          improve(row, distance, std::max(item.front().size(), text.size()));
          continue;
        }
        if (!candidate) candidate = number(item.front(), next);
        const Symbols reference = number(text, next);
        pairs_.push_back({*candidate, reference});
        deferred_.push_back({row, std::max(candidate->size(), reference.size())});
      }
      row += kWidth;
    }
    if (pairs_.empty()) return;
    levenshtein_.solve(pairs_, kAscii + vocabulary_.limit());
    for (std::size_t i = 0; i < pairs_.size(); ++i) improve(deferred_[i].row, pairs_[i].distance, deferred_[i].longer);
  }

  // Writes the text's symbols at `next`, and moves it past them.
  Symbols number(Text text, Symbol*& next) {
    Symbol* const start = next;
    if (words_) {
      for (const Token word : tokenizer_.split(text)) *next++ = vocabulary_.add(word);
    } else if (widen(text, start) < kAscii) {
      next += text.size();
    } else {
      next += join_surrogates({start, text.size()});
      for (Symbol& c : std::span(start, next)) {
        if (c >= kAscii) c = kAscii + vocabulary_.add({&c, 1});
      }
    }
    return {start, next};
  }

  bool words_;
  ShortSolver solve_short_;
  Levenshtein levenshtein_;
  Tokenizer tokenizer_{Splitting::kWhitespace};
  Vocabulary vocabulary_;
  std::vector<Text> item_;
  std::vector<Symbol> symbols_;
  std::vector<EditPair> pairs_;
  std::vector<Deferred> deferred_;  // By pair.
  std::vector<ShortPair> short_pairs_;
  std::vector<std::uint32_t> short_distances_;
};

}  // namespace

std::unique_ptr<Measure> make_measure(const EditSettings& settings) { return std::make_unique<EditDistance>(settings); }

}  // namespace steerbeam::text
