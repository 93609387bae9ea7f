// The statistics of TER (Snover et al. 2006): word edits, where moving a run of words counts as one. The search for
// moves is greedy. Its limits and its ties are sacreBLEU's, which follows Tercom.
#include <algorithm>
#include <tuple>

#include "kernels/text/banded_distance.h"
#include "kernels/text/measure.h"
#include "kernels/text/vocabulary.h"

namespace steerbeam::text {
namespace {

constexpr std::size_t kMaxShiftLength = 10;
constexpr std::size_t kMaxShiftDistance = 50;
// Over all rounds. The round that reaches it makes no shift.
constexpr std::size_t kMaxShiftsTried = 1000;

// Moves `length` words from `start` to before the word at `target`.
struct Shift {
  std::size_t start;
  std::size_t length;
  std::size_t target;
};

// A shift as the arguments of std::rotate.
struct Rotation {
  std::size_t first;
  std::size_t middle;
  std::size_t last;
};

Rotation rotation_of(Shift shift, std::size_t words) {
  const std::size_t end = shift.start + shift.length;
  if (shift.target < shift.start) return {shift.target, shift.start, end};
  // A target within the run, or just after it, gives the run's new start.
  return {shift.start, end, shift.target > end ? shift.target : std::min(words, shift.target + shift.length)};
}

class Ter final : public Measure {
 public:
  std::size_t width() const override { return 2; }

  void prepare(std::span<const Text> references) override {
    texts_.clear();
    for (const Text reference : references) texts_.add_reference(tokenizer_.split(reference));
  }

  void score(Text text, std::span<double> row) override {
    const Symbols candidate = texts_.number_candidate(tokenizer_.split(text));
    const auto& references = texts_.references();
    std::size_t least = SIZE_MAX;
    std::size_t words = 0;
    for (std::size_t i = 0; i < references.size(); ++i) {
      least = std::min(least, edits(candidate, references[i]));
      words += references[i].size();
    }
    row[0] = static_cast<double>(least);
    row[1] = static_cast<double>(words) / static_cast<double>(references.size());
  }

 private:
  std::size_t edits(Symbols candidate, Symbols reference) {
    if (candidate.empty() || reference.empty()) return candidate.size() + reference.size();
    words_.assign(candidate.begin(), candidate.end());
    for (std::size_t made = 0, tried = 0;; ++made) {
      const std::int32_t distance = table_.solve(words_, reference);
      list_shifts(reference, kMaxShiftsTried - tried);
      tried += shifts_.size();
      if (tried >= kMaxShiftsTried || !make_best_shift(distance)) return made + static_cast<std::size_t>(distance);
    }
  }

  // A run may move if it equals a run of the reference, and both hold an error. Listing stops soon after `most`.
  void list_shifts(Symbols reference, std::size_t most) {
    const auto& [row_after, candidate_wrong, reference_wrong] = table_.align();
    shifts_.clear();
    for (std::size_t start = 0; start < words_.size() && shifts_.size() < most; ++start) {
      const std::size_t end = std::min(reference.size(), start + kMaxShiftDistance + 1);
      for (std::size_t match = start - std::min(start, kMaxShiftDistance); match < end; ++match) {
        const std::size_t longest = std::min({kMaxShiftLength, words_.size() - start, reference.size() - match});
        bool ours_wrong = false;
        bool theirs_wrong = false;
        for (std::size_t last = 0; last < longest && words_[start + last] == reference[match + last]; ++last) {
          ours_wrong |= candidate_wrong[start + last] != 0;
          theirs_wrong |= reference_wrong[match + last] != 0;
          const bool in_place = start < row_after[match] && row_after[match] <= start + last + 1;
          if (!ours_wrong || !theirs_wrong || in_place) continue;
          // The run may go after the partner of the word before the match, or of any word in it.
          shifts_.push_back({start, last + 1, match == 0 ? 0 : row_after[match - 1]});
          for (const std::size_t target : std::span(row_after).subspan(match, last + 1)) {
            if (target != shifts_.back().target) shifts_.push_back({start, last + 1, target});
          }
        }
      }
    }
  }

  // Makes the shift that lowers the distance most, if any does. The longest, and then the earliest, wins a tie.
  bool make_best_shift(std::int32_t distance) {
    auto best = std::tuple(distance, std::size_t{0}, std::size_t{0}, std::size_t{0});
    Rotation chosen{};
    for (const Shift shift : shifts_) {
      const auto [first, middle, last] = rotation_of(shift, words_.size());
      moved_.resize(last - first);
      std::rotate_copy(words_.data() + first, words_.data() + middle, words_.data() + last, moved_.data());
      const auto rank =
          std::tuple(table_.distance_with(first, moved_), kMaxShiftLength - shift.length, shift.start, shift.target);
      if (rank < best) std::tie(best, chosen) = std::pair(rank, Rotation{first, middle, last});
    }
    std::rotate(words_.data() + chosen.first, words_.data() + chosen.middle, words_.data() + chosen.last);
    return std::get<0>(best) < distance;
  }

  Tokenizer tokenizer_{Splitting::kWhitespace};
  NumberedTexts texts_;
  BandedDistance table_;
  std::vector<Symbol> words_;  // The candidate, after the shifts so far.
  std::vector<Symbol> moved_;
  std::vector<Shift> shifts_;
};

}  // namespace

std::unique_ptr<Measure> make_measure(const TerSettings&) { return std::make_unique<Ter>(); }

}  // namespace steerbeam::text
