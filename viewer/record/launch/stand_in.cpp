#include "record/launch/stand_in.h"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <optional>

#include "process/proc_files.h"
#include "support/error.h"

namespace heapscope::record {
namespace {

sigset_t every_signal() {
  sigset_t signals;
  sigfillset(&signals);
  return signals;
}

std::optional<signalfd_siginfo> next_signal(const Descriptor& signals) {
  signalfd_siginfo signal;
  return read(signals.get(), &signal, sizeof signal) == sizeof signal ? std::optional(signal) : std::nullopt;
}

// Returns when this process is continued.
void stop_by(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

sigset_t block_every_signal() {
  const sigset_t signals = every_signal();
  sigset_t before;
  sigprocmask(SIG_SETMASK, &signals, &before);
  return before;
}

StandIn::StandIn(int program_pid) : program_pid_(program_pid), witness_(program_pid) {
  const sigset_t signals = every_signal();
  signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw Error("cannot listen for signals: {}", errno_text());
}

int StandIn::await_program() {
  constexpr int kTerminalPollMilliseconds = 200;
  const Descriptor terminal = getpgrp() == getpid() ? open_for_reading("/dev/tty") : Descriptor();
  for (pollfd ready = {signals_.get(), POLLIN};; poll(&ready, 1, terminal ? kTerminalPollMilliseconds : -1)) {
    // The signals come first, since one of them may continue a program that has stopped.
    while (const auto signal = next_signal(signals_)) pass_on(*signal);
    int status = 0;
    for (int child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (child != program_pid_) continue;
      if (!WIFSTOPPED(status)) {
        witness_.dismiss();
        if (terminal && tcgetpgrp(terminal.get()) == program_pid_) tcsetpgrp(terminal.get(), getpid());
        return status;
      }
      witness_.wake_with_program();
      stop_by(WSTOPSIG(status));
    }
    if (terminal) lend_terminal(terminal);
  }
}

// A program that has made a process group of its own would still be in the foreground if it ran untraced. Without the
// terminal, a child of it that reads from there is stopped, and only the program learns of that.
void StandIn::lend_terminal(const Descriptor& terminal) const {
  if (getpgid(program_pid_) != program_pid_ || tcgetpgrp(terminal.get()) != getpid()) return;
  const bool is_any_stopped = std::ranges::any_of(process::children_of(program_pid_), [](int child) {
    return process::task_status(child).value_or(process::TaskStatus{}).is_stopped;
  });
  if (is_any_stopped && tcsetpgrp(terminal.get(), program_pid_) == 0) kill(-program_pid_, SIGCONT);
}

void StandIn::pass_on(const signalfd_siginfo& signal) {
  const auto number = static_cast<int>(signal.ssi_signo), sender = static_cast<int>(signal.ssi_pid);
  if (number == SIGCHLD && signal.ssi_code > 0) return;  // sent by the kernel, about a child
  const bool is_for_group = witness_.also_got(signal);
  if (sender == getpid() || sender == witness_.pid()) return;
  // `timeout` signals the pid and at once the group. Untraced the two would merge, and the witness has got only one.
  const auto now = std::chrono::steady_clock::now();
  if (is_for_group) {
    last_for_group_ = signal;
    last_for_group_at_ = now;
  } else if (number < SIGRTMIN && signal.ssi_signo == last_for_group_.ssi_signo &&
             signal.ssi_pid == last_for_group_.ssi_pid && now - last_for_group_at_ < std::chrono::milliseconds(100)) {
    return;
  }
  int target = program_pid_;
  if (is_for_group) {
    // Untraced, the leader of a group stays in it when it asks for a group of its own, as `timeout` does.
    if (getpgrp() != getpid() || getpgid(program_pid_) != program_pid_) return;
    target = -program_pid_;
  } else if (sender == program_pid_) {
    target = getppid();  // it meant its caller, as an X server does to say that it is ready
    if (target == 0) return;
  }
  if (signal.ssi_code == SI_QUEUE) {
    sigqueue(target, number, {.sival_ptr = reinterpret_cast<void*>(signal.ssi_ptr)});
  } else {
    kill(target, number);
  }
}

void StandIn::await_readable(const Descriptor& channel, const std::function<void()>& interrupted) {
  for (pollfd ready[] = {{channel.get(), POLLIN}, {signals_.get(), POLLIN}}; ready[0].revents == 0;) {
    poll(ready, std::size(ready), -1);
    while (const auto signal = next_signal(signals_)) {
      const auto number = static_cast<int>(signal->ssi_signo);
      if (number == SIGINT || number == SIGTERM || number == SIGQUIT) interrupted();
      if (number == SIGTSTP) stop_by(number);
    }
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  }
}

}  // namespace heapscope::record
