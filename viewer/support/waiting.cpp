#include "support/waiting.h"

#include "support/progress.h"

namespace heapscope {

Waiting::Waiting(std::string task)
    : thread_([this, task = std::move(task)] {
        Progress progress(task + ", seconds");
        std::unique_lock lock(mutex_);
        for (uint64_t seconds = 1; !ended_.wait_for(lock, std::chrono::seconds(1), [&] { return has_ended_; });) {
          progress.update(seconds++);
        }
      }) {}

Waiting::~Waiting() {
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

}  // namespace heapscope
