#pragma once

#include <absl/container/flat_hash_set.h>

#include "readers/python/objects.h"

namespace heapscope::readers::python {

// Decides what the words that no layout explained are: references, where only they can explain a count, and whether
// the collector follows them. Every pointer to an object in an instance of the `owning` classes is a reference.
void settle_references(Objects& objects, ScannedEdges& scanned, const absl::flat_hash_set<const Class*>& owning);

}  // namespace heapscope::readers::python
