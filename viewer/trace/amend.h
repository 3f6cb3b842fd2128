#pragma once

#include <functional>
#include <string>

#include "support/descriptor.h"
#include "trace/model/catalog.h"

namespace heapscope::trace {

// Copies a trace to `output`, with what `edit` changes in its catalog, which comes without the stacks.
// Events and snapshots are not decoded. The copy of a damaged trace ends at the damage, and is incomplete too.
void amend_catalog(const std::string& path, Descriptor output, const std::function<void(Catalog&)>& edit);

}  // namespace heapscope::trace
