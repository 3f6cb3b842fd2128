#include "record/launch/signal_relay.h"

#include "process/proc_files.h"

namespace heapscope::record {

SignalRelay::SignalRelay(int program_pid, Recorder& recorder)
    : program_pid_(program_pid), recorder_(recorder), thread_([this](const siginfo_t& info) { handle(info); }) {}

void SignalRelay::handle(const siginfo_t& info) {
  const int signal = info.si_signo;
  const bool has_ended = recorder_.first_process_has_ended();
  if (has_ended && (signal == SIGINT || signal == SIGTERM || signal == SIGQUIT)) recorder_.request_stop();
  if (!has_ended && signal != SIGCHLD) pass_on(info);

  // The program may ignore Ctrl-Z, or first put its terminal in order, for which it needs the recorder. One that was
  // stopped by a signal to it alone will be continued alone, so the recorder must not follow it.
  was_asked_to_stop_ |= signal == SIGTSTP || signal == SIGTTOU;
  if (was_asked_to_stop_ &&
      (has_ended || process::task_status(program_pid_).value_or(process::TaskStatus{}).is_stopped)) {
    was_asked_to_stop_ = false;
    std::raise(SIGSTOP);
    if (!has_ended) kill(program_pid_, SIGCONT);
  }
}

void SignalRelay::pass_on(const siginfo_t& info) const {
  // The terminal signals the whole group by itself, except that only the session's leader hears of a hang-up.
  const bool is_from_terminal = info.si_code == SI_KERNEL && !(info.si_signo == SIGHUP && getsid(0) == getpid());
  if (is_from_terminal || info.si_pid == program_pid_) return;
  if (info.si_code == SI_QUEUE) {
    sigqueue(program_pid_, info.si_signo, info.si_value);
  } else {
    kill(program_pid_, info.si_signo);
  }
}

}  // namespace heapscope::record
