// Edit distance over code points or words. Items are gathered into windows, so that their pairs can share vectors.
#include <algorithm>

#include "kernels/text/levenshtein.h"
#include "kernels/text/measure.h"
#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

// A window closes when it would fill the L1 and L2 caches, unless it has too few items to sort into even groups.
constexpr std::size_t kWindowUnits = 1 << 14;
constexpr std::size_t kWindowItems = 128;
constexpr std::size_t kMaxWindowUnits = 1 << 18;

// Code points below this stand for themselves. The rest are renumbered, to keep the table of masks small.
constexpr Symbol kAscii = 128;

class EditDistance final : public Measure {
 public:
  explicit EditDistance(const EditSettings& settings) : words_(settings.words), levenshtein_(settings.isa) {}

  std::size_t width() const override { return 2; }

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
      score_window(items.subspan(first, end - first), units, &rows[2 * first]);
      first = end;
      units = 0;
    }
  }

 private:
  void score_window(std::span<const Item> items, std::size_t units, double* row) {
    if (symbols_.size() < units) symbols_.resize(units);
    vocabulary_.clear();
    pairs_.clear();
    lengths_.clear();
    Symbol* next = symbols_.data();
    for (const Item item : items) {
      const Symbols candidate = number(item.front(), next);
      for (const Text text : item.subspan(1)) {
        const Symbols reference = number(text, next);
        pairs_.push_back({candidate, reference});
        lengths_.push_back(std::max({candidate.size(), reference.size(), std::size_t{1}}));
      }
    }
    levenshtein_.solve(pairs_, kAscii + vocabulary_.limit());
    std::size_t pair = 0;
    for (const Item item : items) {
      std::size_t least = SIZE_MAX;
      double similarity = 0;
      for (const std::size_t end = pair + item.size() - 1; pair < end; ++pair) {
        const std::size_t distance = pairs_[pair].distance;
        least = std::min(least, distance);
        similarity = std::max(similarity, 1 - static_cast<double>(distance) / static_cast<double>(lengths_[pair]));
      }
      *row++ = static_cast<double>(least);
      *row++ = similarity;
    }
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
  Levenshtein levenshtein_;
  Tokenizer tokenizer_{Splitting::kWhitespace};
  Vocabulary vocabulary_;
  std::vector<Text> item_;
  std::vector<Symbol> symbols_;
  std::vector<EditPair> pairs_;
  std::vector<std::size_t> lengths_;  // By pair: of the longer sequence.
};

}  // namespace

std::unique_ptr<Measure> make_measure(const EditSettings& settings) { return std::make_unique<EditDistance>(settings); }

}  // namespace steerbeam::text
