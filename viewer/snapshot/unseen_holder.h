#pragma once

#include "trace/model/snapshot.h"

namespace heapscope::snapshot {

// For an image that lacks something which may point at blocks. Adds a root that holds whatever no other root reaches,
// so that none of it is called a leak. Returns false, and adds nothing, if every block was reached.
bool add_unseen_holder(trace::Snapshot& snapshot, trace::StringId name);

}  // namespace heapscope::snapshot
