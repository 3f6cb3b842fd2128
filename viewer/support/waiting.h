#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace heapscope {

// A Progress line that counts seconds, for long work that cannot report how far it is.
class Waiting {
 public:
  explicit Waiting(std::string task);
  ~Waiting();

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::thread thread_;
};

}  // namespace heapscope
