#include "hooks/exit.h"

#include "allocation/table.h"
#include "hooks/lsan_callbacks.h"
#include "modes/peak_watch.h"
#include "platform/glibc/process.h"
#include "session/crash.h"
#include "session/session.h"
#include "session/snapshot.h"

// The frames of exit lie where dead frames of the program were, and their unused slots hold stale pointers. So the
// exit snapshot scans the stack only from where the program called it.
namespace heapscope::preload {
namespace {

HEAPSCOPE_THREAD_LOCAL uintptr_t exit_stack_pointer;
int quick_exit_status;

void after_exit_handlers(int status, void* /*argument*/) {
  uintptr_t stack_pointer = exit_stack_pointer;
  if (stack_pointer == 0) {  // libc called exit itself, as after main
    const Caller runner_of_handlers = this_caller();
    const Hook hook;
    const Caller outer = hook ? hook->stack.step_out(runner_of_handlers, hook->ring) : Caller{};
    stack_pointer = outer.sp != 0 ? start_of_saved_registers(runner_of_handlers, outer) : runner_of_handlers.sp;
  }
  record_exit(status, stack_pointer);
}

}  // namespace

void register_exit_handlers() {
  run_last_at_exit(after_exit_handlers);
  at_quick_exit([] { record_exit(quick_exit_status, exit_stack_pointer); });
}

void record_exit(int status, uintptr_t stack_pointer) {
  yield_to_crash();
  {
    const Hook hook;  // first, since it may be what reveals a fork
    if (!hook || !is_traced_process()) return;
    hook->ring.write(protocol::Exit{static_cast<protocol::Word>(status & 0xff)});
  }
  ask_if_leak_check_is_off();
  watch_for_peak_at_exit();
  request_snapshot("exit", protocol::SnapshotCause::kExit, stack_pointer);
}

extern "C" void heapscope_exit(int status, uintptr_t /*unused*/, uintptr_t stack_pointer) {
  ensure_started();
  exit_stack_pointer = stack_pointer;
  next.exit(status);
}
HEAPSCOPE_HOOK_WITH_CONTEXT(exit, heapscope_exit);

extern "C" void heapscope_quick_exit(int status, uintptr_t /*unused*/, uintptr_t stack_pointer) {
  ensure_started();
  exit_stack_pointer = stack_pointer;
  quick_exit_status = status;
  next.quick_exit(status);
}
HEAPSCOPE_HOOK_WITH_CONTEXT(quick_exit, heapscope_quick_exit);

extern "C" void heapscope_exit_at_once(int status, uintptr_t /*unused*/, uintptr_t stack_pointer) {
  record_exit(status, stack_pointer);
  next._exit(status);
}
HEAPSCOPE_HOOK_WITH_CONTEXT(_exit, heapscope_exit_at_once);
HEAPSCOPE_HOOK_WITH_CONTEXT(_Exit, heapscope_exit_at_once);

}  // namespace heapscope::preload
