#pragma once

#include <functional>

namespace heapscope::process {

// Why a thread that ptrace holds has stopped.
struct PtraceStop {
  enum class Cause {
    kNone,        // it still runs
    kInterrupt,   // we asked it to
    kGroupStop,   // its process was stopped, as by SIGSTOP
    kSystemCall,  // at the entry or the exit of one
    kSignal,      // it is about to take `signal`
    kClone,       // it has made a process
    kEnded,       // the first thread has ended, which the kernel reports only with the last one
    kGone,
  };
  Cause cause = Cause::kNone;
  int signal = 0;
};

// Does not wait. The end of a thread is collected here, since its process cannot be reaped before that. The end of the
// first thread is that of the process, and is left to its parent.
PtraceStop next_stop(int pid, int tid);

// False only if no thread of any process has a stop to report. It is one system call, however many threads are held.
bool may_have_stops();

// Calls `is_done` until it returns true, at first very often.
void poll_until(const std::function<bool()>& is_done);

}  // namespace heapscope::process
