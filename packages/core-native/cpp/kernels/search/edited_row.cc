#include "kernels/search/edited_row.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <stdexcept>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/simd.h"

#define STEERBEAM_KERNEL "kernels/search/block_summary.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

// log of the sum of exp(scale * value), over the summarised blocks less `offset` and over `others`.
double total(std::span<const BlockSummary> blocks, double offset, std::span<const Scored> others, double scale) {
  double largest = kImpossible;
  for (const BlockSummary& block : blocks) largest = std::max(largest, block.max - offset);
  for (const Scored& other : others) largest = std::max(largest, other.score);
  if (largest == kImpossible) return largest;
  double sum = 0;
  for (const BlockSummary& block : blocks) sum += block.sum * std::exp((block.max - offset - largest) * scale);
  for (const Scored& other : others) sum += std::exp((other.score - largest) * scale);
  return largest * scale + std::log(sum);
}

}  // namespace

EditedRow::EditedRow(std::span<const float> logits, const Query& query, Isa isa) : logits_(logits), isa_(isa) {
  edited_.reserve(query.edits.size());
  for (const Edit& edit : query.edits) edited_.push_back({edit.token, logits[edit.token]});
  blocks_ = summarise(1);
  log_sum_exp_ = total(blocks_, 0, edited_, 1);
  if (!std::isfinite(log_sum_exp_)) throw std::domain_error("The model gave logits that are not finite numbers.");

  offset_ = query.normalise ? log_sum_exp_ : 0;
  for (std::size_t i = 0; i < edited_.size(); ++i) {
    double value = edited_[i].score - offset_;
    if (query.edits[i].penalised) value = value < 0 ? value * query.penalty : value / query.penalty;
    edited_[i].score = value + query.edits[i].bias;
    if (!query.allows(edited_[i].token)) edited_[i].score = kImpossible;
  }
  // The model's own probabilities are those of the whole row, so a mask takes a second pass.
  if (!query.mask) return;
  masked_ = &query;
  blocks_ = summarise(1);
}

const float* EditedRow::unedited(std::size_t block, float* copy) const {
  const std::size_t start = block * kBlock;
  const std::size_t end = std::min(start + kBlock, size());
  auto edit = std::ranges::lower_bound(edited_, static_cast<TokenId>(start), {}, &Scored::token);
  const auto inside = [&] { return edit != edited_.end() && static_cast<std::size_t>(edit->token) < end; };
  if (end - start == kBlock && !inside() && !masked_) return &logits_[start];

  constexpr auto kAbsent = static_cast<float>(kImpossible);
  std::fill(std::copy_n(&logits_[start], end - start, copy), copy + kBlock, kAbsent);
  for (; inside(); ++edit) copy[edit->token - start] = kAbsent;
  for (std::size_t first = start; masked_ && first < end; first += 32) {
    const std::uint32_t word = (*masked_->mask)[first / 32];
    float* values = copy + (first - start);
    if (word == 0) {
      std::fill_n(values, 32, kAbsent);
      continue;
    }
    for (std::uint32_t hidden = ~word; hidden != 0; hidden &= hidden - 1) values[std::countr_zero(hidden)] = kAbsent;
  }
  return copy;
}

std::vector<BlockSummary> EditedRow::summarise(float scale) const {
  const auto summary_of = STEERBEAM_FOR_ISA(isa_, summarise_block);
  std::vector<BlockSummary> blocks((size() + kBlock - 1) / kBlock);
  float copy[kBlock];
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    blocks[block] = summary_of(unedited(block, copy), scale);
  }
  return blocks;
}

double EditedRow::score(TokenId token) const {
  if (masked_ && !masked_->allows(token)) return kImpossible;
  const auto edit = std::ranges::lower_bound(edited_, token, {}, &Scored::token);
  return edit != edited_.end() && edit->token == token ? edit->score : logits_[token] - offset_;
}

double EditedRow::log_mass(double temperature) const {
  if (temperature == 1) return total(blocks_, offset_, edited_, 1);
  return total(summarise(static_cast<float>(1 / temperature)), offset_, edited_, 1 / temperature);
}

std::vector<Scored> EditedRow::best(std::size_t count, bool ties) const {
  std::vector<Scored> found;
  if (count == 0) return found;
  // `count` blocks each hold a value of at least the count-th largest block maximum, so no winner lies below that.
  double floor = kImpossible;
  if (count <= blocks_.size()) {
    std::vector<float> maxima(blocks_.size());
    std::ranges::transform(blocks_, maxima.begin(), &BlockSummary::max);
    std::ranges::nth_element(maxima, maxima.begin() + (count - 1), std::greater{});
    floor = maxima[count - 1] - offset_;
  }
  for_each_above([=] { return floor; }, [&](TokenId token, double value) { found.push_back({token, value}); });

  if (found.size() > count) {
    const auto last = found.begin() + (count - 1);
    std::ranges::nth_element(found, last, outranks);
    const auto tied = [&, cutoff = last->score](const Scored& each) { return ties && each.score == cutoff; };
    found.erase(std::partition(last + 1, found.end(), tied), found.end());
  }
  std::ranges::sort(found, outranks);
  return found;
}

}  // namespace steerbeam
