#include "hooks/signals.h"

#include <sys/auxv.h>

#include <cstring>

#include "allocation/table.h"
#include "session/crash.h"
#include "session/session.h"

// The program sees the default action where the crash handler has replaced it. Runtimes such as Rust's install their
// own handler only if they find the default, and others would pass signals on to what they found.
namespace heapscope::preload {
namespace {

using SetHandler = sighandler_t (*)(int, sighandler_t);

struct {
  int (*sigaction)(int, const struct sigaction*, struct sigaction*);
  SetHandler signal, sysv_signal, sigset;
  int (*raise)(int);
  void (*abort)();  // not marked as never returning, so that the hook is a jump and leaves no frame in a core
} next_signal_functions;

sighandler_t set_handler(const SetHandler& set, int signal, sighandler_t handler) {
  ensure_started();
  const sighandler_t previous = set(signal, handler);
  if (handler == SIG_DFL) stand_in_for_default(signal);
  return is_crash_handler(reinterpret_cast<const void*>(previous)) ? SIG_DFL : previous;
}

// Whether the thread runs on an alternate stack that another signal's frame might overflow, as Rust's does when it
// aborts after a stack overflow.
bool is_short_of_stack() {
  stack_t stack = {};
  if (system_call(SYS_sigaltstack, 0, &stack) != 0 || (stack.ss_flags & SS_ONSTACK) == 0) return false;
  constexpr uintptr_t kFrameSizeEntry = 51, kUsualFrame = 4096,
                      kOtherFrames = 2048;  // AT_MINSIGSTKSZ is newer than 2.28
  const int error = errno;
  const uintptr_t needed = std::max(getauxval(kFrameSizeEntry), kUsualFrame) + kOtherFrames;
  errno = error;
  return reinterpret_cast<uintptr_t>(&stack) - reinterpret_cast<uintptr_t>(stack.ss_sp) < needed;
}

// For a handler with SA_RESETHAND, the kernel has restored the default unseen.
[[gnu::noinline]] void prepare_to_raise(int signal) {
  ensure_started();
  if (!is_watched_signal(signal)) return;
  if (signal != SIGSEGV && is_short_of_stack()) return restore_default(signal);
  stand_in_for_default(signal);
}

}  // namespace

void find_next_signal_functions(const link_map* start) {
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find_definition(name, start).address);
  };
  find(next_signal_functions.sigaction, "sigaction");
  find(next_signal_functions.signal, "signal");
  find(next_signal_functions.sysv_signal, "__sysv_signal");
  find(next_signal_functions.sigset, "sigset");
  find(next_signal_functions.raise, "raise");
  find(next_signal_functions.abort, "abort");
}

long exchange_signal_action(long signal, long action, long previous, long mask_size) {
  const int number = static_cast<int>(signal);
  const long result = next.syscall(SYS_rt_sigaction, signal, action, previous, mask_size);
  if (result != 0 || !is_watched_signal(number)) return result;
  auto* told = reinterpret_cast<KernelSignalAction*>(previous);
  if (told != nullptr && is_crash_handler(reinterpret_cast<const void*>(told->handler)))
    *told = replaced_default(number);
  if (action != 0) stand_in_for_default(number);
  return 0;
}

HEAPSCOPE_EXPORT int heapscope_sigaction(int, const struct sigaction*, struct sigaction*) asm("sigaction");
HEAPSCOPE_EXPORT sighandler_t heapscope_signal(int, sighandler_t) asm("signal");
HEAPSCOPE_EXPORT sighandler_t heapscope_sysv_signal(int, sighandler_t) asm("sysv_signal");
HEAPSCOPE_EXPORT sighandler_t heapscope_sigset(int, sighandler_t) asm("sigset");
HEAPSCOPE_EXPORT int heapscope_raise(int) asm("raise");
HEAPSCOPE_EXPORT void heapscope_abort() asm("abort");

// glibc's other names for them.
asm(".globl __sigaction, bsd_signal, ssignal, __sysv_signal\n"
    ".set __sigaction, sigaction; .set bsd_signal, signal; .set ssignal, signal; .set __sysv_signal, sysv_signal\n");

int heapscope_sigaction(int signal, const struct sigaction* action, struct sigaction* previous) {
  ensure_started();
  if (!is_watched_signal(signal)) return next_signal_functions.sigaction(signal, action, previous);
  const bool sets_default = action != nullptr && action->sa_handler == SIG_DFL;
  if (next_signal_functions.sigaction(signal, action, previous) != 0) return -1;
  if (previous != nullptr && is_crash_handler(reinterpret_cast<const void*>(previous->sa_handler))) {
    const KernelSignalAction replaced = replaced_default(signal);
    previous->sa_handler = SIG_DFL;
    previous->sa_flags = static_cast<int>(replaced.flags);
    previous->sa_restorer = replaced.restorer;
    std::memcpy(&previous->sa_mask, &replaced.mask, sizeof replaced.mask);
  }
  if (sets_default) stand_in_for_default(signal);
  return 0;
}

sighandler_t heapscope_signal(int signal, sighandler_t handler) {
  return set_handler(next_signal_functions.signal, signal, handler);
}

sighandler_t heapscope_sysv_signal(int signal, sighandler_t handler) {
  return set_handler(next_signal_functions.sysv_signal, signal, handler);
}

sighandler_t heapscope_sigset(int signal, sighandler_t handler) {
  return set_handler(next_signal_functions.sigset, signal, handler);
}

int heapscope_raise(int signal) {
  prepare_to_raise(signal);
  return next_signal_functions.raise(signal);
}

void heapscope_abort() {
  prepare_to_raise(SIGABRT);
  next_signal_functions.abort();
}

}  // namespace heapscope::preload
