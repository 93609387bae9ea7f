#include "kernels/text/lcs.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace steerbeam::text {
namespace {

constexpr std::size_t kRows = 64;

// A long backtrace keeps this many checkpoints at each level of its recursion, and sweeps the table once a level.
constexpr std::size_t kCheckpoints = 16;

Symbols slice(Symbols symbols, std::size_t start, std::size_t size) {
  return symbols.subspan(start, std::min(size, symbols.size() - start));
}

std::uint64_t next_column(std::uint64_t column, std::uint64_t matches, std::uint8_t& carry) {
  const std::uint64_t gains = column & matches;
  const std::uint64_t sum = column + gains;
  const std::uint64_t carried = sum + carry;
  carry = (sum < column) | (carried < sum);
  return carried | (column - gains);
}

}  // namespace

// Fills masks_ for as long as it lives.
class Lcs::StripeMasks {
 public:
  StripeMasks(Lcs& lcs, Symbols stripe) : masks_(lcs.masks_.data()), stripe_(stripe) {
    for (std::size_t row = 0; row < stripe.size(); ++row) masks_[stripe[row]] |= std::uint64_t{1} << row;
  }
  StripeMasks(const StripeMasks&) = delete;
  ~StripeMasks() {
    for (const Symbol symbol : stripe_) masks_[symbol] = 0;
  }

 private:
  std::uint64_t* masks_;
  Symbols stripe_;
};

// Returns the stripe's last column.
std::uint64_t Lcs::sweep(Symbols stripe, Symbols candidate, Carries& carries) {
  const StripeMasks filled(*this, stripe);
  const std::uint64_t* const masks = masks_.data();
  std::uint8_t* carry = carries.data();
  std::uint64_t column = ~std::uint64_t{0};
  for (const Symbol symbol : candidate) column = next_column(column, masks[symbol], *carry++);
  return column;
}

std::size_t Lcs::length(Symbols reference, Symbols candidate, std::size_t symbol_limit) {
  if (masks_.size() < symbol_limit) masks_.resize(symbol_limit);
  carries_.assign(candidate.size(), 0);
  std::size_t length = 0;
  for (std::size_t top = 0; top < reference.size(); top += kRows) {
    length += static_cast<std::size_t>(std::popcount(~sweep(slice(reference, top, kRows), candidate, carries_)));
  }
  return length;
}

// Walks back from the bottom right of the stripe whose masks are filled, and returns the columns left on leaving its
// top. The walk takes equal tokens, and otherwise goes up unless that would shorten the LCS. So in each column it
// climbs to the nearest row that matches or where the LCS grows, which is one bit scan.
template <bool kCarries>
std::size_t Lcs::trace_stripe(std::size_t rows, Symbols candidate, const std::uint8_t* carries, std::uint64_t& marks) {
  const std::uint64_t* const masks = masks_.data();
  std::uint64_t* const columns = columns_.data();
  std::uint64_t column = ~std::uint64_t{0};
  for (std::size_t j = 0; j < candidate.size(); ++j) {
    std::uint8_t carry = kCarries ? carries[j] : 0;
    columns[j] = column = next_column(column, masks[candidate[j]], carry);
  }
  std::uint64_t open_rows = ~std::uint64_t{0} >> (kRows - rows);
  std::uint64_t taken = 0;
  std::size_t left = candidate.size();
  for (; left > 0; --left) {
    const std::uint64_t matches = masks[candidate[left - 1]];
    const std::uint64_t stops = (matches | ~columns[left - 1]) & open_rows;
    if (stops == 0) break;
    const std::uint64_t row = std::bit_floor(stops);
    taken |= row & matches;
    open_rows = (row - 1) | (row & ~matches);
  }
  marks |= taken;
  return left;
}

// The same over many stripes, given the carries into the first. Storing every stripe would take mn / 8 bytes.
std::size_t Lcs::trace(Symbols reference, Symbols candidate, Carries carries, std::uint64_t* marks) {
  if (reference.size() <= kRows) {
    const StripeMasks filled(*this, reference);
    return trace_stripe<true>(reference.size(), candidate, carries.data(), *marks);
  }
  const std::size_t part_rows = ((reference.size() - 1) / (kRows * kCheckpoints) + 1) * kRows;
  const std::size_t last_part = (reference.size() - 1) / part_rows;
  Carries checkpoints[kCheckpoints];
  for (std::size_t top = 0; top < last_part * part_rows; top += kRows) {
    if (top % part_rows == 0) checkpoints[top / part_rows] = carries;
    sweep(reference.subspan(top, kRows), candidate, carries);
  }
  checkpoints[last_part] = std::move(carries);
  std::size_t left = candidate.size();
  for (std::size_t part = last_part + 1; part-- > 0 && left > 0;) {
    const std::size_t top = part * part_rows;
    left = trace(slice(reference, top, part_rows), candidate.first(left), std::move(checkpoints[part]),
                 marks + top / kRows);
  }
  return left;
}

std::span<const std::uint64_t> Lcs::unite(Symbols reference, Symbols candidate,
                                          std::span<const std::uint32_t> line_ends, std::size_t symbol_limit) {
  if (masks_.size() < symbol_limit) masks_.resize(symbol_limit);
  if (columns_.size() < candidate.size()) columns_.resize(candidate.size());
  marks_.assign((reference.size() + kRows - 1) / kRows, 0);
  auto line_to = [candidate, start = std::size_t{0}](std::size_t end) mutable {
    const std::size_t from = std::exchange(start, end);
    return candidate.subspan(from, end - from);
  };
  if (marks_.size() == 1) {
    // Nearly every sentence: one stripe, whose masks serve all the lines.
    const StripeMasks filled(*this, reference);
    for (const std::uint32_t end : line_ends) trace_stripe<false>(reference.size(), line_to(end), nullptr, marks_[0]);
  } else if (!marks_.empty()) {
    for (const std::uint32_t end : line_ends) {
      const Symbols line = line_to(end);
      trace(reference, line, Carries(line.size()), marks_.data());
    }
  }
  return marks_;
}

}  // namespace steerbeam::text
