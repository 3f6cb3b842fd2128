#include "support/waiting.h"

#include "support/progress.h"

namespace heapscope {

Waiting::Waiting(std::string task)
    : thread_([this, task = std::move(task)] {
        Progress progress(task + ", seconds");
        for (uint64_t seconds = 1; !ended_.wait(std::chrono::seconds(1)); ++seconds) progress.update(seconds);
      }) {}

Waiting::~Waiting() {
  ended_.set();
  thread_.join();
}

}  // namespace heapscope
