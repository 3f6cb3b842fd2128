#pragma once

#include <string_view>

#include "support/error.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// Throws Error for a trace from `inspect`.
inline void require_events(const trace::Reader& reader, std::string_view task) {
  if (!reader.catalog().settings.has_no_events) return;
  throw Error("{} needs events, and {} has only snapshots; use 'heapscope record' or 'heapscope attach'", task,
              reader.path());
}

}  // namespace heapscope::analysis
