#include "record/launch/witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <tuple>

#include "process/proc_files.h"
#include "record/launch/own_process.h"

namespace heapscope::record {
namespace {

struct WitnessQuestion {
  int signal;  // 0 says that the stand-in is about to stop
  int sender;
};

bool is_stopped_by_signal(int pid) { return process::task_status(pid).value_or(process::TaskStatus{}).is_stopped; }

// A signal to every process named heapscope misses the program, so it has to miss the witness too.
void take_another_name() {
  constexpr std::string_view kName = "signal-witness";
  const size_t size = process::read_proc_file(getpid(), "cmdline").size();
  std::memset(program_invocation_name, 0, size);
  if (size > kName.size()) kName.copy(program_invocation_name, kName.size());
  prctl(PR_SET_NAME, kName.data());
}

// The kernel signals a group's newest process first, so the signal is pending here before the stand-in has it. Service
// managers and `timeout` send SIGTERM first to the pid and then to the rest, which takes them a moment.
bool take_pending(const WitnessQuestion& question) {
  const timespec patience = {.tv_nsec = question.signal == SIGTERM ? 20'000'000 : 0};
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, question.signal);
  for (siginfo_t info; sigtimedwait(&only, &info, &patience) > 0;) {
    if (info.si_pid == question.sender) return true;
  }
  return false;
}

[[noreturn]] void run_witness(const Descriptor& channel, int stand_in, int program) {
  constexpr int kStoppedPollMilliseconds = 50;
  close_descriptors_but({channel.get()});
  let_go_of({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  take_another_name();
  for (WitnessQuestion question; recv(channel.get(), &question, sizeof question, 0) == sizeof question;) {
    if (question.signal != 0) {
      const bool answer = take_pending(question);
      send(channel.get(), &answer, sizeof answer, MSG_NOSIGNAL);
      continue;
    }
    for (pollfd next = {channel.get(), POLLIN}; poll(&next, 1, kStoppedPollMilliseconds) == 0;) {
      if (!is_stopped_by_signal(program) && is_stopped_by_signal(stand_in)) kill(stand_in, SIGCONT);
    }
  }
  kill(program, SIGKILL);
  _exit(0);
}

}  // namespace

Witness::Witness(int program_pid) {
  const int stand_in = getpid();
  Descriptor far_end;
  std::tie(channel_, far_end) = open_channel();
  pid_ = fork_or_throw();
  if (pid_ == 0) run_witness(far_end, stand_in, program_pid);
}

bool Witness::also_got(const signalfd_siginfo& signal) const {
  if (!channel_) return false;
  if (is_stopped_by_signal(pid_)) kill(pid_, SIGCONT);  // the group was stopped, and only the stand-in continued
  const WitnessQuestion question = {static_cast<int>(signal.ssi_signo), static_cast<int>(signal.ssi_pid)};
  bool answer = false;
  return send(channel_.get(), &question, sizeof question, MSG_NOSIGNAL) == sizeof question &&
         recv(channel_.get(), &answer, sizeof answer, 0) == sizeof answer && answer;
}

void Witness::wake_with_program() const {
  const WitnessQuestion question = {};
  send(channel_.get(), &question, sizeof question, MSG_NOSIGNAL);
}

void Witness::dismiss() {
  if (channel_ && waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  channel_ = {};
}

}  // namespace heapscope::record
