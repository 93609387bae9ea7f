// Who may use a model. Calls take turns, and one that reads a long source lets brief ones in between its layers.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace steerbeam {

class Turns {
 public:
  enum class Kind { kBrief, kWhole };

  // A brief call may run while a whole one gives way. Whole ones never overlap.
  template <typename Work>
  auto take(Kind kind, const Work& work) {
    std::unique_lock whole(whole_, std::defer_lock);
    if (kind == Kind::kWhole) whole.lock();
    if (kind == Kind::kBrief) ++waiting_;
    const std::lock_guard turn(turn_);
    if (kind == Kind::kBrief) ++admitted_, --waiting_;
    if (kind == Kind::kWhole) resumed_ = Clock::now();
    return work();
  }

  // From within a whole call. It keeps most of the time for itself, so that small layers are not each held up.
  void give_way() {
    const auto paused = Clock::now();
    if (waiting_ == 0 || paused - resumed_ < kOwnShare * last_pause_) return;
    const unsigned before = admitted_;
    turn_.unlock();
    while (admitted_ == before) std::this_thread::yield();
    turn_.lock();
    resumed_ = Clock::now();
    last_pause_ = resumed_ - paused;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kOwnShare = 3;

  std::mutex whole_;
  std::mutex turn_;
  std::atomic<unsigned> waiting_ = 0;
  std::atomic<unsigned> admitted_ = 0;
  Clock::time_point resumed_;
  Clock::duration last_pause_{};
};

}  // namespace steerbeam
