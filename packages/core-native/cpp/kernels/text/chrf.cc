// The statistics of chrF and chrF++ (Popović 2015, 2017), as sacreBLEU computes them.
#include <algorithm>
#include <array>

#include "kernels/text/measure.h"
#include "kernels/text/ngrams.h"
#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

// The sentence's score, which picks the reference. Orders that either side is too short for do not count.
double f_score(std::span<const double> row, double beta) {
  double precision = 0;
  double recall = 0;
  double orders = 0;
  for (std::size_t at = 0; at < row.size(); at += 3) {
    if (row[at] == 0) continue;
    precision += row[at + 2] / row[at];
    recall += row[at + 2] / row[at + 1];
    ++orders;
  }
  if (precision == 0) return 0;
  precision /= orders;
  recall /= orders;
  return 100 * ((1 + beta * beta) * precision * recall / (beta * beta * precision + recall));
}

class Chrf final : public Measure {
 public:
  explicit Chrf(const ChrfSettings& settings) : settings_(settings) {}

  std::size_t width() const override { return 3 * (settings_.character_orders + settings_.word_orders); }

  void prepare(std::span<const Text> references) override {
    characters_.clear();
    words_.clear();
    for (const Text reference : references) {
      characters_.add(characters_of(reference));
      words_.add_reference(words_of(reference));
    }
  }

  void score(Text candidate, std::span<double> row) override {
    const Symbols characters = characters_of(candidate);
    const Symbols words = words_.number_candidate(words_of(candidate));
    std::array<double, 6 * kMaxOrder> buffer;
    const auto trial = std::span(buffer).first(row.size());
    double best = -1;
    for (std::size_t i = 0; i < characters_.size(); ++i) {
      count(characters, characters_[i], trial.first(3 * settings_.character_orders));
      count(words, words_.references()[i], trial.last(3 * settings_.word_orders));
      if (const double score = f_score(trial, settings_.beta); score > best) {
        best = score;
        std::ranges::copy(trial, row.begin());
      }
    }
  }

 private:
  Symbols characters_of(Text text) {
    const auto all = decode(text, buffer_);
    if (settings_.whitespace) return all;
    std::size_t size = 0;
    for (const char32_t c : all) {
      all[size] = c;
      size += !is_space(c);
    }
    return all.first(size);
  }

  std::span<const Token> words_of(Text text) { return tokenizer_.split(settings_.word_orders > 0 ? text : Text{}); }

  void count(Symbols candidate, Symbols reference, std::span<double> out) {
    const auto matches = ngrams_.count(candidate, {&reference, 1}, out.size() / 3);
    for (std::size_t n = 1; n <= matches.size(); ++n) {
      // A reference too short for this order takes the candidate's n-grams out of the corpus's count too.
      out[3 * n - 3] = reference.size() < n ? 0 : static_cast<double>(ngram_count(candidate.size(), n));
      out[3 * n - 2] = static_cast<double>(ngram_count(reference.size(), n));
      out[3 * n - 1] = matches[n - 1];
    }
  }

  ChrfSettings settings_;
  std::u32string buffer_;
  Sequences<Symbol> characters_;  // By reference.
  Tokenizer tokenizer_{Splitting::kChrfWords};
  NumberedTexts words_;
  NgramMatcher ngrams_;
};

}  // namespace

std::unique_ptr<Measure> make_measure(const ChrfSettings& settings) { return std::make_unique<Chrf>(settings); }

}  // namespace steerbeam::text
