#include <linux/seccomp.h>

#include <optional>

#include "allocation/table.h"
#include "hooks/signals.h"
#include "session/crash.h"
#include "session/session.h"
#include "session/snapshot.h"
#include "system/seccomp.h"
#include "transport/recorder_link.h"

// The two ways to install a seccomp filter through libc, which libseccomp takes too.
namespace heapscope::preload {
namespace {

// Programs pass bad pointers on purpose, to learn what the kernel supports.
std::optional<std::span<const sock_filter>> read_filter(uintptr_t address) {
  if (!is_readable(address) || !is_readable(address + sizeof(sock_fprog) - 1)) return std::nullopt;
  const auto& program = *reinterpret_cast<const sock_fprog*>(address);
  const auto begin = reinterpret_cast<uintptr_t>(program.filter);
  for (uintptr_t page = page_start(begin); page < begin + program.len * sizeof(sock_filter); page += page_size()) {
    if (!is_readable(page)) return std::nullopt;
  }
  return std::span(program.filter, program.len);
}

// The child of a vfork shares its parent's list of filters, but not the filters.
bool borrows_memory() { return recorder_link.is_up() && !thread_pool.is_inherited() && !is_traced_process(); }

template <typename Install>
[[gnu::noinline]] long with_known_filter(bool is_strict, uintptr_t program, Install install) {
  await_end_of_frozen_copy();  // the filter may forbid the call that reaps it
  // An earlier filter may have taken away the means to test a pointer.
  const bool is_opaque = !is_readable(reinterpret_cast<uintptr_t>(&program));
  const auto filter = is_strict || is_opaque ? strictest_seccomp_filter() : read_filter(program);
  const bool is_own_filter = filter && !borrows_memory();
  // The filter may forbid what the handler for crashes needs, and also its removal.
  for (const int signal : kCrashSignals) {
    if (filter) restore_default(signal);
  }
  char* const added = is_own_filter ? add_seccomp_filter(*filter) : nullptr;
  const long result = install();
  if (result == -1) withdraw_seccomp_filter(added);
  for (const int signal : kCrashSignals) {
    if (is_own_filter) stand_in_for_default(signal);
  }
  return result;
}

}  // namespace

// Both functions are variadic in C. With fixed parameters the usual path is a jump, which leaves no frame behind.
HEAPSCOPE_EXPORT int heapscope_prctl(int option, long mode, long program, long third, long fourth) asm("prctl");
HEAPSCOPE_EXPORT long heapscope_syscall(long number, long a, long b, long c, long d, long e, long f) asm("syscall");

int heapscope_prctl(int option, long mode, long program, long third, long fourth) {
  ensure_started();
  if (option != PR_SET_SECCOMP) return next.prctl(option, mode, program, third, fourth);
  return static_cast<int>(with_known_filter(mode == SECCOMP_MODE_STRICT, program,
                                            [=] { return next.prctl(option, mode, program, third, fourth); }));
}

long heapscope_syscall(long number, long a, long b, long c, long d, long e, long f) {
  ensure_started();
  if (number == SYS_rt_sigaction) return exchange_signal_action(a, b, c, d);
  const auto operation = static_cast<uint32_t>(a);
  const bool by_prctl = number == SYS_prctl && operation == PR_SET_SECCOMP;
  if (!by_prctl && (number != SYS_seccomp || operation > SECCOMP_SET_MODE_FILTER)) [[likely]]
    return next.syscall(number, a, b, c, d, e, f);
  const bool is_strict = by_prctl ? b == SECCOMP_MODE_STRICT : operation == SECCOMP_SET_MODE_STRICT;
  return with_known_filter(is_strict, c, [=] { return next.syscall(number, a, b, c, d, e, f); });
}

}  // namespace heapscope::preload
