#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace heapscope {

// A flag that is set once, from any thread, and that others can wait for.
class StopFlag {
 public:
  void set() {
    const std::lock_guard lock(mutex_);
    is_set_ = true;
    changed_.notify_all();
  }
  // Returns whether it is set.
  bool wait(std::chrono::nanoseconds longest) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, longest, [&] { return is_set_.load(); });
  }
  const std::atomic<bool>& is_set() const { return is_set_; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> is_set_ = false;
};

}  // namespace heapscope
