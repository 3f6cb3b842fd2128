#include "process/ptrace_stop.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "process/proc_files.h"

namespace heapscope::process {

PtraceStop next_stop(int pid, int tid) {
  using Cause = PtraceStop::Cause;
  siginfo_t info = {};
  if (waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return {Cause::kGone};
  if (info.si_pid == 0) return {tid == pid && has_ended(tid) ? Cause::kEnded : Cause::kNone};
  if (info.si_code != CLD_TRAPPED) {
    const bool is_our_child = tid == pid && task_status(tid).value_or(TaskStatus{}).parent == getpid();
    if (!is_our_child) waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
    return {Cause::kGone};
  }
  info = {};
  if (waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL) != 0 || info.si_pid == 0) return {};  // it was killed

  const int signal = info.si_status & 0xff, event = info.si_status >> 8;
  if (event == PTRACE_EVENT_STOP) return {signal == SIGTRAP ? Cause::kInterrupt : Cause::kGroupStop};
  if (event == PTRACE_EVENT_CLONE) return {Cause::kClone};
  return signal == (SIGTRAP | 0x80) ? PtraceStop{Cause::kSystemCall} : PtraceStop{Cause::kSignal, signal};
}

bool may_have_stops() {
  siginfo_t info = {};
  return waitid(P_ALL, 0, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || info.si_pid != 0;
}

void poll_until(const std::function<bool()>& is_done) {
  for (int round = 0; !is_done(); ++round) {
    std::this_thread::sleep_for(std::chrono::microseconds(5 << std::min(round / 8, 6)));
  }
}

}  // namespace heapscope::process
