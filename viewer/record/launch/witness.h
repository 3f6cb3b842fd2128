#pragma once

#include <sys/signalfd.h>

#include "support/descriptor.h"

namespace heapscope::record {

// A small process in the program's process group, which sees what the stand-in cannot see of itself: whether a signal
// went to the whole group, that the program runs again while the stand-in is stopped, and that the stand-in was killed.
// In that case it kills the program, which loses its parent-death signal when it changes its user.
class Witness {
 public:
  // Every signal must be blocked.
  explicit Witness(int program_pid);
  Witness(const Witness&) = delete;
  ~Witness() { dismiss(); }

  int pid() const { return pid_; }

  // Whether it got this signal too, from the same sender. Each signal that it got answers once.
  bool also_got(const signalfd_siginfo& signal) const;

  // From now until the next question, it sends this process SIGCONT once the program is not stopped.
  void wake_with_program() const;

  void dismiss();

 private:
  int pid_ = 0;
  Descriptor channel_;
};

}  // namespace heapscope::record
