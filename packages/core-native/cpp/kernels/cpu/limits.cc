#include "kernels/cpu/limits.h"

#include <chrono>
#include <cstring>

#include "kernels/cpu/simd.h"
#include "kernels/tensor/runs.h"

namespace steerbeam {
namespace {

constexpr std::size_t kBlockBytes = 64 * 1024;
constexpr std::size_t kStreams = 4;

}  // namespace
}  // namespace steerbeam

#define STEERBEAM_KERNEL "kernels/cpu/limits.inc.h"
#include "kernels/cpu/each_isa.inc.h"

namespace steerbeam {
namespace {

// Enough for a trial to outlast the waking of its threads.
constexpr std::size_t kTasksPerThread = 64;

// `task(index)` gives the amount of work that it did, the same each time. Returns the best amount a second.
template <typename Task>
double best_rate(ThreadPool& pool, std::size_t tasks, const Task& task) {
  using Clock = std::chrono::steady_clock;
  constexpr int kLeastTrials = 4;
  const double work = static_cast<double>(task(0)) * static_cast<double>(tasks);
  const auto deadline = Clock::now() + std::chrono::milliseconds(150);
  double best = 0;
  for (int trial = 0; trial < kLeastTrials || Clock::now() < deadline; ++trial) {
    const auto start = Clock::now();
    pool.for_each(tasks, [&](std::size_t index, std::size_t) { task(index); });
    best = std::max(best, work / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

// The products' own inner loop, over one tile that stays in the first cache.
std::size_t multiply_bytes(Isa isa) {
  constexpr std::size_t kInputs = 384, kRounds = 48, kRuns = kInputs / kRunBytes;
  alignas(kCacheLine) static constexpr std::array<std::byte, kInputs * kTileColumns> kOperands{};
  alignas(kCacheLine) std::int32_t sums[kTileRows * kTileColumns];
  const Tile tile{.rows = kOperands.data(),
                  .row_bytes = kInputs,
                  .row_count = kTileRows,
                  .panels = kOperands.data(),
                  .panel_bytes = kInputs * kPanelColumns,
                  .groups = kInputs / kGroupBytes,
                  .sums = sums,
                  .sums_stride = kTileColumns,
                  .ahead = 0,
                  .ahead_step = 0};
  static constexpr std::array<RowRun, kTileRows * kRuns> kRowRuns{};
  static constexpr std::array<std::uint16_t, kTileRows * kRuns> kLengths{};
  const RunKernels* in_runs = run_kernels(isa);
  for (std::size_t round = 0; round < kRounds; ++round) {
    if (in_runs) {
      in_runs->multiply(tile, {kRuns, kRowRuns.data(), kLengths.data(), kLengths.data()});
    } else {
      tile_kernels(isa).multiply_bytes(tile);
    }
  }
  return 2 * kRounds * kTileRows * kTileColumns * kInputs;
}

}  // namespace

double read_bandwidth(ThreadPool& pool, Isa isa, std::size_t bytes) {
  const std::size_t blocks = divide_up(bytes, kBlockBytes);
  const Buffer buffer(blocks * kBlockBytes + kStreamAhead);
  // Pages that were never written are all one page of zeros.
  std::memset(buffer.data(), 0x3F, blocks * kBlockBytes);
  const auto read_block = STEERBEAM_FOR_ISA(isa, read_block);
  return best_rate(pool, round_up(kTasksPerThread * pool.size(), blocks), [&](std::size_t index) {
    read_block(reinterpret_cast<const float*>(buffer.data() + index % blocks * kBlockBytes));
    return kBlockBytes;
  });
}

double float_peak(ThreadPool& pool, Isa isa) {
  const auto multiply_floats = STEERBEAM_FOR_ISA(isa, multiply_floats);
  return best_rate(pool, kTasksPerThread * pool.size(), [&](std::size_t) { return multiply_floats(); });
}

double byte_peak(ThreadPool& pool, Isa isa) {
  return best_rate(pool, kTasksPerThread * pool.size(), [&](std::size_t) { return multiply_bytes(isa); });
}

}  // namespace steerbeam
