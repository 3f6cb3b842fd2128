#include "record/launch/signal_thread.h"

#include <sys/prctl.h>

#include <cstdlib>

namespace heapscope::record {
namespace {

sigset_t signals_from_users() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGTTOU, SIGCHLD})
    sigaddset(&signals, signal);
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

void block_ending_signals() {
  sigset_t signals = signals_from_users();
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&signals, signal);  // these become failed writes
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

SignalThread::SignalThread(std::function<void(const siginfo_t&)> handle)
    : thread_([this, handle = std::move(handle)] {
        const sigset_t signals = signals_from_users();
        for (siginfo_t info; !is_closing_;) {
          if (sigwaitinfo(&signals, &info) > 0 && !is_closing_) handle(info);
        }
      }) {}

SignalThread::~SignalThread() {
  is_closing_ = true;
  pthread_kill(thread_.native_handle(), SIGWINCH);
  thread_.join();
}

void die_by_signal(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace heapscope::record
