#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace heapscope::record {

// The recorder's tables have no locks, since one thread has them to itself. Another thread that needs them has that
// thread call a function between two polls of the rings, and waits. Both sides' data may be used in such a function.
class RecorderCalls {
 public:
  // On the recorder's thread, which is the one that made this. `wake` ends its sleep, and is called from any thread.
  void set_wake(std::function<void()> wake) { wake_ = std::move(wake); }
  void serve();
  void await_call(std::chrono::microseconds longest);
  void close();  // every call throws from now on

  // From any thread. Rethrows what `work` throws.
  void call(std::function<void()> work);
  void wake();

 private:
  const std::thread::id recorder_ = std::this_thread::get_id();
  std::function<void()> wake_ = [] {};
  std::atomic<bool> is_wanted_ = false;

  std::mutex mutex_;
  std::condition_variable wanted_;
  std::vector<std::packaged_task<void()>> waiting_;
  bool is_closed_ = false;
};

}  // namespace heapscope::record
