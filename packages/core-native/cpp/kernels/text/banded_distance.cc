#include "kernels/text/banded_distance.h"

#include <algorithm>
#include <cmath>

namespace steerbeam::text {
namespace {

constexpr double kHalfWidth = 25;
// The sum of two such costs, and of the texts' lengths, does not overflow.
constexpr std::int32_t kUnreachable = 1 << 28;

}  // namespace

inline std::int32_t BandedDistance::Row::operator[](std::size_t column) const {
  return column - first < end - first ? cells[column - first] : kUnreachable;
}

BandedDistance::Row BandedDistance::row_of(std::vector<std::int32_t>& table, std::size_t row) const {
  return {table.data() + band_[row].offset, band_[row].first, band_[row].end};
}

// The first row is whole, and the last reaches the last column. A steep diagonal widens the band, so that rows overlap.
void BandedDistance::lay_out_band() {
  const std::size_t columns = reference_.size() + 1;
  const double slope = static_cast<double>(reference_.size()) / static_cast<double>(candidate_.size());
  const auto half = static_cast<std::size_t>(slope / 2 > kHalfWidth ? std::ceil(slope / 2 + kHalfWidth) : kHalfWidth);
  band_.assign(1, {0, columns, 0});
  std::size_t cells = columns;
  for (std::size_t row = 1; row <= candidate_.size(); ++row) {
    const auto centre = static_cast<std::size_t>(static_cast<double>(row) * slope);
    const std::size_t first = centre - std::min(centre, half);
    const std::size_t end = row == candidate_.size() ? columns : std::min(columns, centre + half);
    band_.push_back({first, end, cells});
    cells += end - first;
  }
  forward_.resize(cells);
  trial_.resize(cells);
}

void BandedDistance::step_forward(Row above, Symbol word, Row row) const {
  std::int32_t* cell = row.cells;
  std::size_t column = row.first;
  std::int32_t left = kUnreachable;
  if (column == 0) *cell++ = left = above[column++] + 1;
  for (std::int32_t diagonal = above[column - 1]; column < row.end; ++column) {
    const std::int32_t up = above[column];
    *cell++ = left = std::min(std::min(diagonal + (reference_[column - 1] != word), up + 1), left + 1);
    diagonal = up;
  }
}

std::int32_t BandedDistance::solve(Symbols candidate, Symbols reference) {
  const bool same_shape = candidate.size() == candidate_.size() && reference.size() == reference_.size();
  candidate_ = candidate;
  reference_ = reference;
  if (!same_shape) lay_out_band();
  backward_.clear();
  for (std::size_t column = 0; column <= reference.size(); ++column)
    forward_[column] = static_cast<std::int32_t>(column);
  for (std::size_t row = 0; row < candidate.size(); ++row) {
    step_forward(row_of(forward_, row), candidate[row], row_of(forward_, row + 1));
  }
  return forward_.back();
}

// Among equally cheap paths, the backtrace prefers the diagonal, and then to drop a word of the candidate.
const BandedDistance::Alignment& BandedDistance::align() {
  std::size_t row = candidate_.size();
  std::size_t column = reference_.size();
  alignment_.row_after.assign(column, 0);
  alignment_.candidate_wrong.assign(row, 1);
  alignment_.reference_wrong.assign(column, 1);
  while (row > 0 && column > 0) {
    const Row above = row_of(forward_, row - 1);
    const std::int32_t cost = row_of(forward_, row)[column];
    const bool differ = candidate_[row - 1] != reference_[column - 1];
    const bool diagonal = cost == above[column - 1] + differ;
    if (!diagonal && cost == above[column] + 1) {
      --row;
      continue;
    }
    alignment_.row_after[--column] = static_cast<std::uint32_t>(row);
    if (diagonal) alignment_.candidate_wrong[--row] = alignment_.reference_wrong[column] = differ;
  }
  return alignment_;
}

void BandedDistance::fill_backward() {
  backward_.resize(forward_.size());
  const std::size_t last_column = reference_.size();
  Row below = row_of(backward_, candidate_.size());
  for (std::size_t column = below.first; column < below.end; ++column) {
    below.cells[column - below.first] = static_cast<std::int32_t>(last_column - column);
  }
  for (std::size_t index = candidate_.size() - 1; index > 0; --index) {
    const Row row = row_of(backward_, index);
    std::int32_t right = kUnreachable;
    for (std::size_t column = row.end; column-- > row.first;) {
      const bool differ = column == last_column || reference_[column] != candidate_[index];
      right = std::min(std::min(below[column + 1] + differ, below[column] + 1), right + 1);
      row.cells[column - row.first] = right;
    }
    below = row;
  }
}

std::int32_t BandedDistance::distance_with(std::size_t start, Symbols words) {
  if (backward_.empty()) fill_backward();
  Row row = row_of(forward_, start);
  for (const Symbol word : words) {
    const Row next = row_of(trial_, ++start);
    step_forward(row, word, next);
    row = next;
  }
  const Row rest = row_of(backward_, start);
  std::int32_t least = kUnreachable;
  for (std::size_t i = 0; i < row.end - row.first; ++i) least = std::min(least, row.cells[i] + rest.cells[i]);
  return least;
}

}  // namespace steerbeam::text
