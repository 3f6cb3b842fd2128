#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace heapscope::test {

// Whether it comes true within a minute.
inline bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 3000; ++tries, std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    if (holds()) return true;
  }
  return false;
}

}  // namespace heapscope::test
