#include "kernels/text/levenshtein.h"

#include <algorithm>
#include <array>
#include <utility>

namespace steerbeam::text {
namespace {

constexpr std::size_t kRows = 64;

// Wider pairs go one at a time, since a vector's carries take 128 bytes for each column.
constexpr std::size_t kMaxSharedColumns = 1 << 16;

// From this height on, a pair that has a vector to itself gains by spreading its stripes over the lanes.
constexpr std::size_t kTallStripes = 4;

inline Symbols stripe_of(const EditPair& pair, std::size_t top) {
  return top < pair.rows.size() ? pair.rows.subspan(top, std::min(kRows, pair.rows.size() - top)) : Symbols{};
}

namespace single {
constexpr std::size_t kLanes = 1;
#include "kernels/text/levenshtein_lanes.inc.h"
}  // namespace single

namespace portable {
constexpr std::size_t kLanes = 2;
#include "kernels/text/levenshtein_lanes.inc.h"
}  // namespace portable

#ifdef STEERBEAM_X86
STEERBEAM_BEGIN_AVX2
namespace avx2 {
constexpr std::size_t kLanes = 4;
#include "kernels/text/levenshtein_lanes.inc.h"
}  // namespace avx2
STEERBEAM_END_TARGET

STEERBEAM_BEGIN_AVX512
namespace avx512 {
constexpr std::size_t kLanes = 8;
#include "kernels/text/levenshtein_lanes.inc.h"
}  // namespace avx512
STEERBEAM_END_TARGET
#endif

struct Kernel {
  std::size_t lanes;
  decltype(&single::solve_group) solve_group;
  decltype(&single::solve_tall) solve_tall;
};

Kernel kernel_for([[maybe_unused]] Isa isa) {
#ifdef STEERBEAM_X86
  if (isa >= Isa::kAvx512) return {avx512::kLanes, avx512::solve_group, avx512::solve_tall};
  if (isa >= Isa::kAvx2) return {avx2::kLanes, avx2::solve_group, avx2::solve_tall};
#endif
  return {portable::kLanes, portable::solve_group, portable::solve_tall};
}

// Drops the common start and end, which cost no edit, and makes the longer sequence the rows, which go 64 to a step.
void trim(EditPair& pair) {
  auto& [rows, columns, distance] = pair;
  if (rows.size() < columns.size()) std::swap(rows, columns);
  std::size_t head = 0;
  while (head < columns.size() && rows[head] == columns[head]) ++head;
  std::size_t tail = 0;
  while (head + tail < columns.size() && rows[rows.size() - 1 - tail] == columns[columns.size() - 1 - tail]) ++tail;
  rows = rows.subspan(head, rows.size() - head - tail);
  columns = columns.subspan(head, columns.size() - head - tail);
}

std::size_t stripe_count(const EditPair& pair) { return (pair.rows.size() + kRows - 1) / kRows; }

// Pairs in one class have as many stripes, up to 31, and columns that differ by at most an eighth of their rows.
constexpr std::size_t kSizeClasses = 32 * 9;

std::size_t size_class(const EditPair& pair) {
  const auto stripes = static_cast<std::uint32_t>(stripe_count(pair));
  const auto eighths = static_cast<std::uint32_t>(pair.columns.size() / 8);
  return std::min(stripes, 31u) * 9 + (stripes > 1 ? eighths / stripes : eighths);
}

// A vector step costs under two scalar ones, but every lane runs for as long as the largest pair.
bool worth_sharing(std::span<EditPair* const> group) {
  std::size_t steps = 0;
  std::size_t stripes = 0;
  for (const EditPair* pair : group) {
    steps += stripe_count(*pair) * pair->columns.size();
    stripes = std::max(stripes, stripe_count(*pair));
  }
  const std::size_t columns = group.back()->columns.size();
  return columns <= kMaxSharedColumns && 2 * steps >= 3 * stripes * columns;
}

}  // namespace

// A counting sort: comparisons would cost as much as the distances of short pairs.
void Levenshtein::sort_by_size(std::span<EditPair> pairs) {
  std::array<std::uint32_t, kSizeClasses + 1> starts{};
  for (const EditPair& pair : pairs) ++starts[size_class(pair) + 1];
  for (std::size_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
  sorted_.resize(pairs.size());
  for (EditPair& pair : pairs) sorted_[starts[size_class(pair)]++] = &pair;
}

void Levenshtein::solve(std::span<EditPair> pairs, std::size_t symbol_limit) {
  for (EditPair& pair : pairs) trim(pair);
  sort_by_size(pairs);
  const Kernel kernel = kernel_for(isa_);
  for (std::size_t first = 0; first < sorted_.size(); first += kernel.lanes) {
    const auto group = std::span(sorted_).subspan(first, std::min(kernel.lanes, sorted_.size() - first));
    std::ranges::sort(group, {}, [](const EditPair* pair) { return pair->columns.size(); });
    if (worth_sharing(group)) {
      kernel.solve_group(group, symbol_limit, scratch_);
      continue;
    }
    for (EditPair*& pair : group) {
      if (stripe_count(*pair) >= kTallStripes && !pair->columns.empty()) {
        kernel.solve_tall(*pair, symbol_limit, scratch_);
      } else {
        single::solve_group({&pair, 1}, symbol_limit, scratch_);
      }
    }
  }
}

}  // namespace steerbeam::text
