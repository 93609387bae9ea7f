// Threads for loops that last microseconds and follow each other closely.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "kernels/cpu/memory.h"

namespace steerbeam {

// Helpers spin briefly after a loop and then sleep. The caller works too, and never waits for a helper that has not
// joined in, so on a busy machine a loop slows to the speed of one thread and no further.
class ThreadPool {
 public:
  // `threads` counts the caller.
  explicit ThreadPool(std::size_t threads);
  ~ThreadPool();

  std::size_t size() const { return shares_.size(); }

  // Calls `task(index, thread)` for each index below `count`, and rethrows what one throws. Each thread goes through
  // its own run of indices in order, so that it can prefetch, and then takes from the others. One caller at a time.
  template <typename Task>
  void for_each(std::size_t count, const Task& task) {
    run(count, &task, [](const void* erased, std::size_t index, std::size_t thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

  // What a helper should fetch into its cache while it waits for the next loop. Memory is otherwise idle then.
  void fetch_when_idle(std::size_t thread, std::span<const std::byte> bytes);

 private:
  using Call = void (*)(const void* task, std::size_t index, std::size_t thread);

  struct alignas(kCacheLine) Share {
    std::atomic<std::size_t> next = 0;
    std::size_t end = 0;
    // Addresses. A thread may see one of these without the other, and a prefetch does not mind.
    std::atomic<std::uintptr_t> fetched = 0, fetch_end = 0;
  };

  void run(std::size_t count, const void* task, Call call);
  void work(std::size_t thread);
  void help(std::size_t thread);
  void fetch_some(Share& share);
  void announce();
  void stop();

  std::vector<Share> shares_;
  const void* task_ = nullptr;
  Call call_ = nullptr;
  std::exception_ptr failure_;

  std::atomic<std::uint64_t> loops_ = 0;  // Helpers watch this for a change.
  std::atomic<bool> open_ = false;        // Whether helpers may still join the loop.
  std::atomic<int> joined_ = 0;
  std::atomic<int> asleep_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> helpers_;
};

}  // namespace steerbeam
