#pragma once

#include <sys/user.h>

#include <functional>
#include <map>
#include <vector>

#include "process/image.h"
#include "support/range_set.h"

namespace heapscope::process {

// Holds every thread of a process with ptrace, and lets them go when it ends. A system call that the stop
// interrupted is restarted, so the program sees nothing but a pause.
class StoppedThreads {
 public:
  // `while_waiting` is called whenever a thread is slow to stop, as it may be waiting for the recorder.
  // `spared` is a thread to leave alone.
  StoppedThreads(int pid, std::function<void()> while_waiting, int spared = 0);
  ~StoppedThreads();
  StoppedThreads(const StoppedThreads&) = delete;

  // Also stops threads that were started or let run since the last call. Returns false, with errno, if it may not.
  bool stop_all();

  void let_run(int tid);
  std::vector<int> executing(Range code) const;

  std::vector<StoppedThread> describe() const;

 private:
  struct Held {
    bool is_stopped = false;
    int signal = 0;  // that was being delivered
    user_regs_struct registers = {};
  };

  enum class Outcome { kStopped, kGone, kRunning };

  bool await_stops();
  Outcome collect(int tid, Held& thread) const;

  int pid_, spared_;
  std::function<void()> while_waiting_;
  std::map<int, Held> threads_;
};

}  // namespace heapscope::process
