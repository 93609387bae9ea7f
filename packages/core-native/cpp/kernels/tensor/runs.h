// A faster loop for tile.h's product of bytes on AVX2, which is just as exact.
//
// Without VNNI, each multiplication is followed by a second that only widens its 16-bit results. Here a run of eight
// groups is summed in 16 bits, and widened once. Each such sum is a product of two vectors of 16 values, so it is at
// most the product of their lengths. Both lengths are known beforehand, and a run that could overflow is widened group
// by group.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/tensor/tile.h"

namespace steerbeam {

constexpr std::size_t kRunGroups = 8;
constexpr std::size_t kRunBytes = kRunGroups * kGroupBytes;

// One run of one row. A run has two halves: the first two bytes of each group, and the last two.
struct RowRun {
  std::uint32_t start;  // For each half, the 16 bits that cancel the weights' offset.
  std::int32_t offset;  // What the weights' offset adds over the whole run.
};

// For a tile's rows and panels. Only whole runs are listed.
struct Runs {
  std::size_t count;
  const RowRun* rows;               // [tile.row_count, count]
  const std::uint16_t* lengths;     // [tile.row_count, count], the squared length of each run's longer half.
  const std::uint16_t* allowances;  // [kTilePanels, count]
};

constexpr std::size_t kMostRuns = 2048;

// The largest squared length that cannot overflow against the run of a panel that starts here.
std::uint16_t allowance_of(const std::byte* panel);

struct RunKernels {
  // A row's bytes must be at most 64 in magnitude. Returns the sum of the runs' offsets.
  std::int32_t (*describe_row)(const std::int8_t* bytes, std::size_t count, RowRun* runs, std::uint16_t* lengths);
  // As `multiply_bytes`, less that sum.
  void (*multiply)(const Tile& tile, const Runs& runs);
};

// Null where the instruction set has no use for runs.
const RunKernels* run_kernels(Isa isa);

}  // namespace steerbeam
