// What the tensor kernels share. Each computes a row from that row's own inputs, in an order that depends on nothing
// but the instruction set, so a result is the same to the bit for any batch and any number of threads.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "kernels/cpu/isa.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/thread_pool.h"

namespace steerbeam {

// Rows that lie `stride` values apart.
template <typename T>
struct Rows {
  T* data = nullptr;
  std::size_t stride = 0;

  T* operator[](std::size_t row) const { return data + row * stride; }
  Rows from(std::size_t row, std::size_t column = 0) const { return {(*this)[row] + column, stride}; }
};

// One thread's working memory, kept between calls so that a step allocates nothing.
struct alignas(kCacheLine) Scratch {
  Buffer floats, sums, words, head, lookups, bias, pages;
};

struct Workspace {
  Workspace(Isa chosen, std::size_t threads) : isa(chosen), pool(threads), scratch(pool.size()) {}

  // Calls `task(row, thread)` for each row, on several threads only where that is worth waking them.
  template <typename Task>
  void for_each_row(std::size_t rows, std::size_t width, const Task& task) {
    const std::size_t batch = divide_up(8192, std::max<std::size_t>(width, 1));
    pool.for_each(divide_up(rows, batch), [&](std::size_t index, std::size_t thread) {
      for (std::size_t row = index * batch; row < std::min(rows, (index + 1) * batch); ++row) task(row, thread);
    });
  }

  // Into how many sweeps over its weights a product divides its rows, given the fewest that would fit the cache. Where
  // there are enough rows, each thread keeps to its own, as it does in the other kernels. They then stay in its cache.
  std::size_t sweeps_for(std::size_t rows, std::size_t fewest) const {
    constexpr std::size_t kRowsAThread = 30;
    return std::min(rows, rows >= kRowsAThread * pool.size() ? round_up(fewest, pool.size()) : fewest);
  }

  const Isa isa;
  ThreadPool pool;
  std::vector<Scratch> scratch;  // By thread.
  Buffer quantised_rows, row_summaries, outliers, row_runs, run_lengths, spike_sums;
};

}  // namespace steerbeam
