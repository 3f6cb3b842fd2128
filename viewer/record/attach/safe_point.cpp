#include "record/attach/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>

#include "platform/native/system_calls.h"
#include "support/text.h"

namespace heapscope::record {
namespace {

// Functions are matched by parts of their names, since each has several aliases and variants.
bool may_hold_needed_lock(std::string_view libc_function) {
  return contains_any(libc_function, {"alloc", "free", "memalign", "mall", "fork", "exit", "dl_iterate", "dlopen",
                                      "dlmopen", "dlclose", "dlsym", "dlvsym", "dladdr", "_dl_", "finalize"});
}

// Most of the C library has no symbols, so a thread inside it is trusted only while it sleeps in a system call. The
// allocator and the loader sleep only on plain futexes, as the library's other locks do.
bool sleeps_harmlessly(std::span<const ProcessCode::Frame> stack, const platform::Registers& registers) {
  if (!platform::will_repeat_call(registers)) return false;
  const auto [call, arguments] = platform::system_call_of(registers);
  if (call == SYS_clone || call == SYS_clone3 || call == SYS_mmap || call == SYS_brk) return false;
  if (call != SYS_futex || (arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT) return true;
  const auto caller = std::find_if(stack.begin(), stack.end(),
                                   [](const auto& frame) { return frame.owner != ProcessCode::Owner::kLibc; });
  return contains_any(caller[-1].function, {"pthread_mutex_lock", "syscall"});
}

}  // namespace

bool is_safe_point(std::span<const ProcessCode::Frame> stack, const platform::Registers& registers) {
  using Owner = ProcessCode::Owner;
  if (stack.size() < 2) return false;  // nothing says what called it
  const long call = platform::system_call_of(registers).number;
  const bool awaits_child = platform::will_repeat_call(registers) && (call == SYS_wait4 || call == SYS_waitid);
  for (const ProcessCode::Frame& frame : stack) {
    if (frame.is_interrupted || frame.owner == Owner::kLoader || frame.owner == Owner::kAllocator ||
        (frame.owner == Owner::kTracer && !awaits_child) || may_hold_needed_lock(frame.function)) {
      return false;
    }
  }
  return stack.front().owner != Owner::kLibc || sleeps_harmlessly(stack, registers);
}

}  // namespace heapscope::record
