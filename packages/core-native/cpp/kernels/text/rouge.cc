// ROUGE (Lin 2004), as Google's rouge-score computes it.
#include <algorithm>
#include <bit>

#include "kernels/text/lcs.h"
#include "kernels/text/measure.h"
#include "kernels/text/ngrams.h"
#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

// Replaces precision, recall and F1 if this reference does strictly better. The arithmetic is in the reference
// implementation's order, so that ties fall the same way.
void keep_best(double* best, std::size_t hits, std::size_t candidate_size, std::size_t reference_size) {
  if (hits == 0) return;
  const double precision = static_cast<double>(hits) / static_cast<double>(candidate_size);
  const double recall = static_cast<double>(hits) / static_cast<double>(reference_size);
  const double f1 = 2 * precision * recall / (precision + recall);
  if (f1 > best[2]) std::ranges::copy(std::initializer_list<double>{precision, recall, f1}, best);
}

class Rouge final : public Measure {
 public:
  explicit Rouge(const RougeSettings& settings) : settings_(settings), tokenizer_(settings.splitting, settings.stem) {}

  std::size_t width() const override { return 3 * (settings_.orders + (settings_.subsequences ? 2 : 0)) + 1; }

  void prepare(std::span<const Text> references) override {
    texts_.clear();
    line_ends_.clear();
    dropped_letters_ = false;
    for (const Text reference : references) {
      texts_.add_reference(tokenizer_.split(reference));
      line_ends_.add(tokenizer_.line_ends());
      dropped_letters_ |= tokenizer_.dropped_letters();
    }
  }

  void score(Text text, std::span<double> row) override {
    const Symbols candidate = texts_.number_candidate(tokenizer_.split(text));
    std::ranges::fill(row, 0);
    row.back() = dropped_letters_ || tokenizer_.dropped_letters();
    for (std::size_t i = 0; i < texts_.references().size(); ++i) {
      const Symbols reference = texts_.references()[i];
      const auto matches = ngrams_.count(candidate, {&reference, 1}, settings_.orders);
      double* best = row.data();
      for (std::size_t n = 1; n <= settings_.orders; ++n, best += 3) {
        keep_best(best, matches[n - 1], ngram_count(candidate.size(), n), ngram_count(reference.size(), n));
      }
      if (!settings_.subsequences) continue;
      const std::size_t common = lcs_.length(reference, candidate, texts_.vocabulary().limit());
      const bool one_line_each = line_ends_[i].size() == 1 && tokenizer_.line_ends().size() == 1;
      keep_best(best, common, candidate.size(), reference.size());
      keep_best(best + 3, one_line_each ? common : summary_hits(reference, line_ends_[i], candidate), candidate.size(),
                reference.size());
    }
  }

 private:
  // Reference tokens in the union LCS of their line, for as long as the candidate has an unused copy.
  std::size_t summary_hits(Symbols reference, std::span<const std::uint32_t> line_ends, Symbols candidate) {
    const std::size_t limit = texts_.vocabulary().limit();
    // Only this reference's counts are read. Clearing them all would cost the whole vocabulary for each reference.
    if (unused_.size() < limit) unused_.resize(limit);
    for (const Symbol symbol : reference) unused_[symbol] = 0;
    for (const Symbol symbol : candidate) ++unused_[symbol];
    std::size_t hits = 0;
    std::size_t start = 0;
    for (const std::uint32_t end : line_ends) {
      const auto marks = lcs_.unite(reference.subspan(start, end - start), candidate, tokenizer_.line_ends(), limit);
      for (std::size_t word = 0; word < marks.size(); ++word) {
        for (std::uint64_t left = marks[word]; left != 0; left &= left - 1) {
          hits += unused_[reference[start + word * 64 + static_cast<std::size_t>(std::countr_zero(left))]]-- > 0;
        }
      }
      start = end;
    }
    return hits;
  }

  RougeSettings settings_;
  Tokenizer tokenizer_;
  NumberedTexts texts_;
  Sequences<std::uint32_t> line_ends_;  // By reference.
  bool dropped_letters_ = false;        // From any reference.
  NgramMatcher ngrams_;
  Lcs lcs_;
  std::vector<std::int64_t> unused_;  // By symbol.
};

}  // namespace

std::unique_ptr<Measure> make_measure(const RougeSettings& settings) { return std::make_unique<Rouge>(settings); }

}  // namespace steerbeam::text
