#include "allocation/table.h"
#include "session/session.h"

namespace heapscope::preload {
namespace {

[[gnu::noinline]] void name_other_namespace() {
  emit(protocol::Note{protocol::Severity::kMissed},
       "it called dlmopen, whose libraries have a malloc of their own that is not seen");
}

}  // namespace

// The loader searches by the caller's RUNPATH, so the real call must be a tail call.
HEAPSCOPE_EXPORT void* dlmopen(Lmid_t space, const char* file, int flags) noexcept {
  ensure_started();
  if (space != LM_ID_BASE) name_other_namespace();
  return next.dlmopen(space, file, flags);
}

}  // namespace heapscope::preload
