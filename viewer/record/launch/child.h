#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "protocol/handshake.h"
#include "support/descriptor.h"

namespace heapscope::record {

// The path of libheapscope.so, which is installed beside this program. Throws Error if it is missing.
std::string library_path();

// The program to trace. It is forked at once, while the limits and descriptors are still the user's, and then waits
// until it is started. If it never is, it just ends. It is killed if this process is.
class Child {
 public:
  Child(const std::vector<std::string>& command, const protocol::Connection& connection, const sigset_t& users_mask);

  int pid() const { return pid_; }

  // Returns 0, or the error number of the exec.
  int start();

 private:
  int pid_ = 0;
  Descriptor channel_;
};

}  // namespace heapscope::record
