#include "session/snapshot.h"

#include "session/crash.h"
#include "session/handover.h"
#include "session/session.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

// One at a time: a thread that waits for the recorder is inside a hook, where no other snapshot could stop it.
std::atomic<uint32_t> snapshot_in_progress;

bool try_snapshot(std::string_view name, protocol::SnapshotCause cause, const protocol::ThreadContext& context) {
  const SignalsBlocked handlers_must_not_change_the_heap;
  const Hook hook;
  if (!hook) return true;
  if (snapshot_in_progress.exchange(1) != 0) return false;
  hook->ring.write(protocol::Snapshot{cause, context}, name);
  for (protocol::HandoverTask task; (task = hook->ring.await_reply()) != protocol::HandoverTask::kNone;)
    run_handover_task(task);
  release_stopped_threads();
  snapshot_in_progress = 0;
  futex_wake(snapshot_in_progress);
  return true;
}

}  // namespace

void request_snapshot(std::string_view name, protocol::SnapshotCause cause, uintptr_t stack_pointer) {
  const protocol::ThreadContext context = {stack_pointer, thread_pointer(), this_frame()};
  yield_to_crash();
  request_snapshot(name, cause, context);
  yield_to_crash();
}

void request_snapshot(std::string_view name, protocol::SnapshotCause cause, const protocol::ThreadContext& context) {
  while (!try_snapshot(name, cause, context)) futex_wait(snapshot_in_progress, 1, microseconds(100'000));
}

void await_end_of_frozen_copy() {
  if (!is_traced_process()) return;
  while (recorder_link.check_up() && recorder_link.header().has_frozen_copy != 0) sleep_for(microseconds(1000));
}

void forget_snapshot_in_progress() { snapshot_in_progress = 0; }

}  // namespace heapscope::preload
