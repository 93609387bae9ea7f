#include "kernels/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace steerbeam {
namespace {

// Longer than the gaps within a model step, and short enough to waste little after one.
constexpr std::chrono::microseconds kSpin{200};
// Between two looks for work.
constexpr std::size_t kFetchBytes = 2048;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

template <typename Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpin;
  do {
    for (int i = 0; i < 32; ++i) {
      if (condition()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

ThreadPool::ThreadPool(std::size_t threads) : shares_(std::max<std::size_t>(threads, 1)) {
  try {
    for (std::size_t thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { help(thread); });
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  announce();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::announce() {
  ++loops_;
  if (asleep_ == 0) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_all();
}

void ThreadPool::run(std::size_t count, const void* task, Call call) {
  if (count <= 1 || helpers_.empty()) {
    for (std::size_t index = 0; index < count; ++index) call(task, index, 0);
    return;
  }
  task_ = task;
  call_ = call;
  for (std::size_t thread = 0; thread < size(); ++thread) {
    shares_[thread].next.store(count * thread / size(), std::memory_order_relaxed);
    shares_[thread].end = count * (thread + 1) / size();
  }
  open_ = true;
  announce();
  work(0);
  // A helper joins and then looks at `open_`; this closes and then looks at `joined_`. So one sees the other.
  open_ = false;
  const auto all_left = [&] { return joined_ == 0; };
  // A helper that takes long may be waiting for this very core.
  if (!spin_until(all_left)) {
    while (!all_left()) std::this_thread::yield();
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::work(std::size_t thread) {
  try {
    for (std::size_t offset = 0; offset < size(); ++offset) {
      Share& share = shares_[(thread + offset) % size()];
      for (std::size_t index; (index = share.next.fetch_add(1, std::memory_order_relaxed)) < share.end;) {
        call_(task_, index, thread);
      }
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

void ThreadPool::fetch_when_idle(std::size_t thread, std::span<const std::byte> bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
  shares_[thread].fetched.store(start, std::memory_order_relaxed);
  shares_[thread].fetch_end.store(start + bytes.size(), std::memory_order_relaxed);
}

void ThreadPool::fetch_some(Share& share) {
  std::uintptr_t at = share.fetched.load(std::memory_order_relaxed);
  const std::uintptr_t end = std::min(at + kFetchBytes, share.fetch_end.load(std::memory_order_relaxed));
  if (at >= end || !share.fetched.compare_exchange_weak(at, end, std::memory_order_relaxed)) return;
  for (; at < end; at += kCacheLine) __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
}

void ThreadPool::help(std::size_t thread) {
  for (std::uint64_t seen = 0;;) {
    const auto announced = [&] { return loops_ != seen; };
    if (!spin_until([&] { return announced() || (fetch_some(shares_[thread]), false); })) {
      std::unique_lock lock(mutex_);
      ++asleep_;
      wake_.wait(lock, announced);
      --asleep_;
    }
    seen = loops_;
    if (stopping_) return;
    ++joined_;
    if (open_) work(thread);
    --joined_;
  }
}

}  // namespace steerbeam
