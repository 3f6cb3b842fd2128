#pragma once

#include <string>
#include <thread>

#include "support/stop_flag.h"

namespace heapscope {

// A Progress line that counts seconds, for long work that cannot report how far it is.
class Waiting {
 public:
  explicit Waiting(std::string task);
  ~Waiting();

 private:
  StopFlag ended_;
  std::thread thread_;
};

}  // namespace heapscope
