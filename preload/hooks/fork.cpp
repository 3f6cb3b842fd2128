#include "hooks/fork.h"

#include <pthread.h>

#include <utility>

#include "allocation/table.h"
#include "hooks/exit.h"
#include "session/session.h"
#include "session/snapshot.h"
#include "stack/rule_hints.h"

namespace heapscope::preload {
namespace {

std::atomic<uint64_t> fork_count;
HEAPSCOPE_THREAD_LOCAL bool in_fork_hook;
HEAPSCOPE_THREAD_LOCAL uintptr_t daemon_stack_pointer;

// From here until the child has joined, the recorder keeps what it needs to tell which blocks the child inherited.
void before_fork() {
  fork_number = ++fork_count;
  if (const Hook hook{}) follow_rule_hints(hook->ring);
  emit(protocol::ForkBegin{fork_number});
  TracerLock::before_fork();
}

void after_fork_in_parent() {
  TracerLock::after_fork_in_parent();
  if (!in_fork_hook) emit(protocol::ForkEnd{std::exchange(fork_number, 0), protocol::kUnknownChild});
  // daemon ends the parent with a call of _exit that passes no hook.
  if (daemon_stack_pointer != 0) record_exit(0, daemon_stack_pointer);
}

// The child may have joined already, if an earlier fork handler allocated.
void after_fork_in_child() {
  forget_snapshot_in_progress();
  if (thread_pool.is_inherited() || !is_traced_process()) rejoin_after_fork();
  start_giving_rule_hints();
  fork_number = 0;
}

pid_t record_child_end(pid_t child, int status) {
  if (child > 0 && (WIFEXITED(status) || WIFSIGNALED(status))) {
    emit(protocol::ChildEnd{static_cast<protocol::Word>(child), static_cast<protocol::Word>(status)});
  }
  return child;
}

}  // namespace

void register_fork_handlers() { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

HEAPSCOPE_EXPORT pid_t fork() noexcept {
  ensure_started();
  in_fork_hook = true;
  const pid_t child = next.fork();
  in_fork_hook = false;
  if (child != 0)
    emit(protocol::ForkEnd{std::exchange(fork_number, 0), child > 0 ? static_cast<protocol::Word>(child) : 0});
  return child;
}

extern "C" int heapscope_daemon(int keep_folder, int keep_files, uintptr_t stack_pointer) {
  ensure_started();
  daemon_stack_pointer = stack_pointer;
  const int result = next.daemon(keep_folder, keep_files);
  daemon_stack_pointer = 0;
  return result;
}
HEAPSCOPE_HOOK_WITH_CONTEXT(daemon, heapscope_daemon);

// Only its parent learns which signal ended a process.
HEAPSCOPE_EXPORT pid_t wait4(pid_t which, int* status, int options, rusage* usage) noexcept {
  ensure_started();
  int own_status = 0;
  if (status == nullptr) status = &own_status;
  const pid_t child = next.wait4(which, status, options, usage);
  return child > 0 ? record_child_end(child, *status) : child;
}

HEAPSCOPE_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return wait4(-1, status, options, usage);
}
HEAPSCOPE_EXPORT pid_t waitpid(pid_t which, int* status, int options) { return wait4(which, status, options, nullptr); }
HEAPSCOPE_EXPORT pid_t wait(int* status) { return wait4(-1, status, 0, nullptr); }

HEAPSCOPE_EXPORT int waitid(idtype_t kind, id_t which, siginfo_t* info, int options) {
  ensure_started();
  const int result = next.waitid(kind, which, info, options);
  if (result != 0 || info == nullptr) return result;
  if (info->si_code == CLD_EXITED) record_child_end(info->si_pid, W_EXITCODE(info->si_status, 0));
  if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED) record_child_end(info->si_pid, info->si_status);
  return result;
}

}  // namespace heapscope::preload
