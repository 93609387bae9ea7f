// The statistics of BLEU (Papineni et al. 2002), which sacreBLEU and coco-caption share.
#include <algorithm>
#include <utility>

#include "kernels/text/lcs.h"
#include "kernels/text/measure.h"
#include "kernels/text/ngrams.h"
#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

class Bleu final : public Measure {
 public:
  explicit Bleu(const BleuSettings& settings) : settings_(settings), tokenizer_(settings.splitting) {}

  std::size_t width() const override { return 2 + 2 * settings_.orders + settings_.rouge_l; }

  void prepare(std::span<const Text> references) override {
    texts_.clear();
    for (const Text reference : references) texts_.add_reference(tokenizer_.split(reference));
    references_.clear();
    for (std::size_t i = 0; i < references.size(); ++i) references_.push_back(texts_.references()[i]);
  }

  void score(Text text, std::span<double> row) override {
    const Symbols candidate = texts_.number_candidate(tokenizer_.split(text));
    const std::size_t length = candidate.size();
    // The shorter wins a tie.
    const Symbols closest = std::ranges::min(references_, {}, [length](Symbols reference) {
      return std::pair(std::max(length, reference.size()) - std::min(length, reference.size()), reference.size());
    });
    row[0] = static_cast<double>(length);
    row[1] = static_cast<double>(closest.size());
    const auto matches = ngrams_.count(candidate, references_, settings_.orders);
    for (std::size_t n = 1; n <= settings_.orders; ++n) {
      row[1 + n] = matches[n - 1];
      row[1 + settings_.orders + n] = static_cast<double>(ngram_count(length, n));
    }
    if (settings_.rouge_l) row.back() = coco_rouge_l(candidate);
  }

 private:
  // Unlike rouge-score's, it takes the best precision and the best recall apart, and favours recall.
  double coco_rouge_l(Symbols candidate) {
    constexpr double kBetaSquared = 1.2 * 1.2;
    double precision = 0;
    double recall = 0;
    for (const Symbols reference : references_) {
      const auto common = static_cast<double>(lcs_.length(reference, candidate, texts_.vocabulary().limit()));
      if (common == 0) continue;
      precision = std::max(precision, common / static_cast<double>(candidate.size()));
      recall = std::max(recall, common / static_cast<double>(reference.size()));
    }
    return recall == 0 ? 0 : (1 + kBetaSquared) * precision * recall / (recall + kBetaSquared * precision);
  }

  BleuSettings settings_;
  Tokenizer tokenizer_;
  NumberedTexts texts_;
  std::vector<Symbols> references_;
  NgramMatcher ngrams_;
  Lcs lcs_;
};

}  // namespace

std::unique_ptr<Measure> make_measure(const BleuSettings& settings) { return std::make_unique<Bleu>(settings); }

}  // namespace steerbeam::text
