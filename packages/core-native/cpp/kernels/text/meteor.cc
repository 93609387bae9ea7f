// METEOR (Lavie and Agarwal 2007), as NLTK computes it: a greedy alignment by word, by stem, and by synonym.
#include <algorithm>

#include "kernels/text/measure.h"
#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

constexpr double kAlpha = 0.9;
constexpr double kGamma = 0.5;
constexpr std::int32_t kNone = -1;

// Pairs candidate tokens with reference tokens. Each stage goes through the unpaired candidate tokens from last to
// first, and gives each the last free reference token that it accepts.
class Alignment {
 public:
  void reset(std::size_t candidate_size, std::size_t reference_size) {
    partners_.assign(candidate_size, kNone);
    taken_.assign(reference_size, false);
    earlier_.resize(reference_size);
  }

  // `accepted(i)` returns the symbols that candidate token i may pair with.
  template <typename Accepted>
  void add_stage(Symbols reference, std::size_t symbol_limit, Accepted accepted) {
    if (last_free_.size() < symbol_limit) last_free_.resize(symbol_limit, kNone);
    for (std::size_t j = 0; j < reference.size(); ++j) {
      if (taken_[j]) continue;
      earlier_[j] = last_free_[reference[j]];
      last_free_[reference[j]] = static_cast<std::int32_t>(j);
    }
    for (std::size_t i = partners_.size(); i-- > 0;) {
      if (partners_[i] != kNone) continue;
      for (const Symbol symbol : accepted(i)) partners_[i] = std::max(partners_[i], last_free_[symbol]);
      if (partners_[i] == kNone) continue;
      const auto j = static_cast<std::size_t>(partners_[i]);
      taken_[j] = true;
      last_free_[reference[j]] = earlier_[j];
    }
    for (const Symbol symbol : reference) last_free_[symbol] = kNone;
  }

  double score() const {
    double matches = 0;
    double chunks = 0;
    std::int32_t previous = kNone;
    for (const std::int32_t partner : partners_) {
      matches += partner != kNone;
      chunks += partner != kNone && (previous == kNone || partner != previous + 1);
      previous = partner;
    }
    if (matches == 0) return 0;
    const double precision = matches / static_cast<double>(partners_.size());
    const double recall = matches / static_cast<double>(taken_.size());
    const double fragmentation = chunks / matches;
    const double penalty = kGamma * fragmentation * fragmentation * fragmentation;
    return (1 - penalty) * precision * recall / (kAlpha * precision + (1 - kAlpha) * recall);
  }

 private:
  std::vector<std::int32_t> partners_;   // By candidate token.
  std::vector<std::uint8_t> taken_;      // By reference token.
  std::vector<std::int32_t> earlier_;    // By reference token: the free one before it with the same symbol.
  std::vector<std::int32_t> last_free_;  // By symbol. All kNone between stages.
};

class Meteor final : public Measure {
 public:
  explicit Meteor(const MeteorSettings& settings) : synonyms_(settings.synonyms), tokenizer_(settings.splitting) {}

  std::size_t width() const override { return 1; }

  void prepare(std::span<const Text> references) override {
    words_.clear();
    stems_.clear();
    for (const Text reference : references) {
      words_.add_reference(tokenizer_.split(reference));
      stems_.add_reference(tokenizer_.stem_all());
    }
  }

  void score(Text candidate, std::span<double> row) override {
    if (synonyms_) candidate = read_synonyms(candidate);
    const Symbols words = words_.number_candidate(tokenizer_.split(candidate));
    const Symbols stems = stems_.number_candidate(tokenizer_.stem_all());
    row[0] = 0;
    for (std::size_t r = 0; r < words_.references().size(); ++r) {
      const auto stage = [&](const NumberedTexts& texts, auto accepted) {
        alignment_.add_stage(texts.references()[r], texts.vocabulary().limit(), accepted);
      };
      alignment_.reset(words.size(), words_.references()[r].size());
      stage(words_, [&](std::size_t i) { return words.subspan(i, 1); });
      stage(stems_, [&](std::size_t i) { return stems.subspan(i, 1); });
      // NLTK looks for synonyms among the stems, not the words.
      if (synonyms_)
        stage(stems_, [&](std::size_t i) { return i < alternatives_.size() ? alternatives_[i] : Symbols{}; });
      row[0] = std::max(row[0], alignment_.score());
    }
  }

 private:
  // Fills alternatives_, and returns the text that follows the synonyms.
  Text read_synonyms(Text text) {
    alternatives_.clear();
    while (!text.empty() && text.front() != u'\0') {
      const Text line = text.substr(0, text.find(u'\n'));
      for (const Token synonym : synonym_tokenizer_.split(line)) {
        if (const Symbol symbol = stems_.vocabulary().find(synonym); symbol != Vocabulary::kAbsent) {
          alternatives_.push(symbol);
        }
      }
      alternatives_.end_sequence();
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return text.substr(text.empty() ? 0 : 1);
  }

  bool synonyms_;
  Tokenizer tokenizer_;
  Tokenizer synonym_tokenizer_{Splitting::kWhitespace};
  NumberedTexts words_;
  NumberedTexts stems_;
  Sequences<Symbol> alternatives_;  // By candidate token: its synonyms among the references' stems.
  Alignment alignment_;
};

}  // namespace

std::unique_ptr<Measure> make_measure(const MeteorSettings& settings) { return std::make_unique<Meteor>(settings); }

}  // namespace steerbeam::text
