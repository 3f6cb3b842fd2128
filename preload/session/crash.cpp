#include "session/crash.h"

#include <algorithm>

#include "session/session.h"
#include "session/snapshot.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

bool is_watching_for_crashes;
KernelSignalAction replaced_defaults[SIGSEGV + 1];

std::atomic<int> crashed_process;  // a pid, since a fork inherits it
std::atomic<bool> has_crash_snapshot;
alignas(16) std::byte crash_stack[64 << 10];  // the program's may be a small alternate one, or nearly used up

bool exchange_action(int signal, const KernelSignalAction* action, KernelSignalAction* previous) {
  return system_call(SYS_rt_sigaction, signal, action, previous, sizeof action->mask) == 0;
}

// Returns the action that it replaced, if that had the handler `from`.
std::optional<KernelSignalAction> replace_handler(int signal, KernelSignalAction::Handler from,
                                                  const KernelSignalAction& to) {
  KernelSignalAction previous = {};
  if (!exchange_action(signal, nullptr, &previous) || previous.handler != from) return std::nullopt;
  if (!exchange_action(signal, &to, &previous)) return std::nullopt;
  if (previous.handler == from) return previous;
  exchange_action(signal, &previous, nullptr);  // another thread has just set it
  return std::nullopt;
}

void take_crash_snapshot(void* interrupted) {
  request_snapshot("crash", protocol::SnapshotCause::kCrash,
                   interrupted_context(*static_cast<ucontext_t*>(interrupted)));
}

// Such an instruction faults again when the handler returns, and the kernel logs it as it would have.
bool repeats_by_itself(const siginfo_t& info) {
  if (info.si_signo == SIGSEGV) return info.si_code == SEGV_MAPERR || info.si_code == SEGV_ACCERR;
  return (info.si_signo == SIGILL || info.si_signo == SIGFPE) && info.si_code > 0;
}

// The signal comes again once the handler has returned, so a core has the program's registers and none of our frames.
void on_crash(int signal, siginfo_t* info, void* interrupted) {
  const long pid = system_call(SYS_getpid), tid = system_call(SYS_gettid);
  if (pid == 1 && info->si_code <= 0) return;  // the kernel drops signals that are sent to pid 1

  if (is_traced_process() && crashed_process.exchange(recorder_link.pid()) != recorder_link.pid()) {
    has_crash_snapshot = false;
    heapscope_call_on_stack(interrupted, take_crash_snapshot, std::end(crash_stack));
    has_crash_snapshot = true;
  } else {
    yield_to_crash();
  }

  exchange_action(signal, &replaced_defaults[signal], nullptr);
  if (repeats_by_itself(*info)) return;
  sigdelset(&static_cast<ucontext_t*>(interrupted)->uc_sigmask, signal);  // sigsuspend would block it again
  const bool was_raised = info->si_code == SI_TKILL && info->si_pid == pid;
  if (was_raised || system_call(SYS_rt_tgsigqueueinfo, pid, tid, signal, info) != 0) {
    system_call(SYS_tgkill, pid, tid, signal);
  }
}

}  // namespace

void watch_for_crashes() {
  is_watching_for_crashes = true;
  for (const int signal : kCrashSignals) stand_in_for_default(signal);
}

bool is_watched_signal(int signal) { return is_watching_for_crashes && std::ranges::count(kCrashSignals, signal) != 0; }

void stand_in_for_default(int signal) {
  if (!is_watched_signal(signal)) return;
  if (!is_allowed(SYS_rt_sigreturn) || !is_allowed(SYS_getpid) || !is_allowed(SYS_gettid) ||
      !is_allowed(SYS_tgkill, recorder_link.pid(), recorder_link.pid(), signal)) {
    return;
  }
  // Where a handler's frame finds no room the kernel sends SIGSEGV, so only that signal can risk the alternate stack.
  const unsigned long flags = SA_SIGINFO | SA_RESTART | kHasRestorer | (signal == SIGSEGV ? SA_ONSTACK : 0);
  if (const auto previous = replace_handler(signal, nullptr, {on_crash, flags, heapscope_return_from_signal, ~0UL})) {
    replaced_defaults[signal] = *previous;
  }
}

void restore_default(int signal) {
  if (is_watched_signal(signal)) replace_handler(signal, on_crash, replaced_defaults[signal]);
}

bool is_crash_handler(const void* handler) { return handler == reinterpret_cast<const void*>(on_crash); }

KernelSignalAction replaced_default(int signal) { return replaced_defaults[signal]; }

void yield_to_crash() {
  if (crashed_process == 0 || crashed_process != recorder_link.pid() || !is_traced_process()) return;
  while (!has_crash_snapshot) sleep_for(microseconds(10'000));
  sleep_for(microseconds(999'999));  // not forever: another thread may have set a handler, or fixed the fault
}

}  // namespace heapscope::preload
