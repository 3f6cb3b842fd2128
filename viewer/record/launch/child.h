#pragma once

#include <string>
#include <vector>

#include "protocol/handshake.h"
#include "support/descriptor.h"

namespace heapscope::record {

// The path of libheapscope.so, which is installed beside this program. Throws Error if it is missing.
std::string library_path();

// The program to trace. It is forked at once, before the recorder has threads and while the signals, limits and
// descriptors are still the user's, and then waits until the recorder is ready. If it is never started, it just ends.
class Child {
 public:
  Child(const std::vector<std::string>& command, const protocol::Connection& connection);

  int pid() const { return pid_; }

  // Returns 0, or the error number of the exec.
  int start();

  // Returns the wait status.
  int wait() const;

 private:
  int pid_ = 0;
  Descriptor channel_;
};

}  // namespace heapscope::record
