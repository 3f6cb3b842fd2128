#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace heapscope {

// One line on standard error for work that takes long, if that is a terminal. Erased when the work ends.
class Progress {
 public:
  explicit Progress(std::string task, uint64_t total = 0);  // with a total of 0, shows a count instead of a share
  Progress(const Progress&) = delete;
  ~Progress();

  void update(uint64_t done);  // reads the clock: call it for each batch, not for each event

 private:
  std::string task_;
  uint64_t total_;
  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace heapscope
