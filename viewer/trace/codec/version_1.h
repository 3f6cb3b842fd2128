#pragma once

#include <string_view>

#include "trace/model/catalog.h"
#include "trace/model/snapshot.h"

// What a trace of format version 1 lacks, worked out from what it has.
namespace heapscope::trace {

// Its edges have no flags, but the text of their fields shows them.
EdgeFlags flags_in_text(std::string_view field);
void upgrade_from_version_1(Snapshot& snapshot, const Catalog& catalog);

}  // namespace heapscope::trace
