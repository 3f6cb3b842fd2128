#include "protocol/attach.h"

#include <utility>

#include "modes/mode.h"
#include "platform/glibc/loader.h"
#include "runtimes/common/known_types.h"
#include "runtimes/runtimes.h"
#include "session/session.h"
#include "startup/late_binding.h"
#include "startup/start.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

using protocol::AttachResult;

// A fork that ran no handlers leaves the link looking alive, without the memory that it points to.
bool has_recorder() { return is_traced_process() && recorder_link.check_up(); }

AttachResult prepare_to_attach(protocol::AttachExchange& exchange) {
  if (has_recorder()) return AttachResult::kAlreadyTraced;
  // The child of a fork gets a fresh lock only from these handlers.
  register_process_handlers();
  if (!is_loaded_late()) return AttachResult::kDone;
  describe_hooks(exchange);
  static bool has_rebound;
  if (!std::exchange(has_rebound, true)) {
    dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return rebind_hooks(TracerLock()), 1; }, nullptr);
  }
  return AttachResult::kDone;
}

AttachResult join_recording(const protocol::Connection& connection) {
  if (!TracerLock::is_free() || is_list_of_objects_changing() || thread_pool.is_any_busy()) {
    return AttachResult::kBusy;
  }
  const TracerLock lock;
  thread_pool.take_back_all(lock);
  recorder_link.unmap_shared_memory(lock);
  modules.forget_all(lock);
  KnownTypes::forget_all(lock);
  recorder_link.use_recorder(reinterpret_cast<const char*>(&connection));
  const bool joined =
      begin_recording({.origin = protocol::JoinCause::kAttach, .first_sequence = order.next_sequence}, lock);
  choose_mode(recorder_link.options(), lock);
  return joined ? AttachResult::kDone : AttachResult::kUnreachable;
}

}  // namespace

HEAPSCOPE_EXPORT AttachResult heapscope_attach(protocol::AttachStep step, protocol::AttachExchange* exchange) {
  if (step == protocol::AttachStep::kPrepare) return prepare_to_attach(*exchange);
  if (step == protocol::AttachStep::kJoin) return join_recording(exchange->connection);
  start_runtimes();
  return AttachResult::kDone;
}

}  // namespace heapscope::preload
