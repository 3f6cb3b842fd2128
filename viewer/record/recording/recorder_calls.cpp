#include "record/recording/recorder_calls.h"

#include <utility>

#include "support/error.h"

namespace heapscope::record {

void RecorderCalls::serve() {
  if (!is_wanted_) return;
  std::unique_lock lock(mutex_);
  is_wanted_ = false;
  std::vector<std::packaged_task<void()>> calls = std::exchange(waiting_, {});
  lock.unlock();
  for (std::packaged_task<void()>& call : calls) call();
}

void RecorderCalls::await_call(std::chrono::microseconds longest) {
  std::unique_lock lock(mutex_);
  wanted_.wait_for(lock, longest, [&] { return is_wanted_.load(); });
}

void RecorderCalls::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  waiting_.clear();
}

void RecorderCalls::call(std::function<void()> work) {
  if (std::this_thread::get_id() == recorder_) return work();
  std::future<void> done;
  {
    const std::lock_guard lock(mutex_);
    if (is_closed_) throw Error("the recording has ended");
    done = waiting_.emplace_back(std::ref(work)).get_future();
  }
  wake();
  done.get();
}

void RecorderCalls::wake() {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return;
  is_wanted_ = true;
  wanted_.notify_one();
  wake_();
}

}  // namespace heapscope::record
