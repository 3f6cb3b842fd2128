#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "process/held_thread.h"
#include "support/range_set.h"

namespace heapscope::process {

// Stops the threads of a process with ptrace, and lets them go, so that the program sees nothing but a pause.
//
// A thread whose call was interrupted stays held until that call has ended (see InterruptedCall). It cannot run the
// program's code without stopping first, so the next snapshot need not interrupt it again.
class StoppedThreads {
 public:
  // `while_waiting` is called whenever a thread is slow to stop, as it may be waiting for the recorder.
  // `spared` is a thread to leave alone.
  StoppedThreads(int pid, std::function<void()> while_waiting, int spared = 0);
  ~StoppedThreads();
  StoppedThreads(const StoppedThreads&) = delete;

  // Also stops threads that were started or let run since the last call. Returns false, with errno set, if ptrace is
  // refused.
  bool stop_all();

  // A stopped thread that can be borrowed, or null. Unless all are stopped, it stops one.
  HeldThread* thread_to_borrow();

  void let_run(int tid);  // until the next `stop_all`
  void release(int tid);
  void release_all();

  // While any thread is held, these must be called every millisecond or so. `poll` returns whether one has stopped.
  bool poll();
  bool holds_any() const { return !threads_.empty(); }

  std::vector<HeldThread*> threads() const;
  const std::optional<Gadgets>& gadgets();
  const std::function<void()>& while_waiting() const { return while_waiting_; }

 private:
  bool await_stops();
  bool resume_call(HeldThread& thread);

  int pid_, spared_;
  std::function<void()> while_waiting_;
  std::map<int, std::unique_ptr<HeldThread>> threads_;
  std::optional<Gadgets> gadgets_;
};

}  // namespace heapscope::process
