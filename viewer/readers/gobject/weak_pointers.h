#pragma once

#include <cstdint>
#include <vector>

#include "readers/gobject/object_data.h"

namespace heapscope::readers::gobject {

// A global that is registered as a weak pointer may also hold the object's reference. Singletons are written so.
struct WeakGlobal {
  uint64_t slot = 0;
  NodeId target = trace::kNoNode;
  bool is_only_one = true;  // no other global has a weak reference to the target
};

// Adds an edge for each weak reference that no field has explained, except for the globals that it returns.
std::vector<WeakGlobal> add_weak_references(Heap& heap, const ObjectData& data);

// Adds their edges, once every other pointer is known: unowned if the global seems to hold a reference, else weak.
void settle_weak_globals(Heap& heap, const ScannedEdges& scanned, const std::vector<WeakGlobal>& globals);

}  // namespace heapscope::readers::gobject
