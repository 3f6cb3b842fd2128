#pragma once

#include <absl/container/flat_hash_set.h>

#include "readers/objc/classes.h"

namespace heapscope::readers::objc {

// ObjFW's runtime keeps weak references, associated objects and autorelease pools in tables of its own, through which
// every object in them would seem reachable. This attributes the tables' entries to the objects that own them. Returns
// the weak references that lie in blocks and __block variables, for which it adds no edges.
absl::flat_hash_set<uint64_t> read_objfw_tables(Heap& heap, Classes& classes, const LoadedModule& runtime);

}  // namespace heapscope::readers::objc
