#pragma once

#include <string>
#include <vector>

#include "protocol/linked_allocator.h"
#include "support/range_set.h"
#include "symbols/module_file.h"

namespace heapscope::record::linked {

// How to hook the allocators that are linked into an executable. Addresses are the file's.
struct PatchPlan {
  std::string allocator;  // its name, if there are entry points
  std::vector<protocol::LinkedEntryPoint> entry_points;
  bool replaces_malloc = false;
  Range free_lists;  // a variable with stale pointers to blocks

  std::string obstacle;  // why there are no entry points, although it has an allocator
};

// All of the entry points, or none: a block that is freed unseen would be reported as a leak.
PatchPlan plan_patches(symbols::ModuleFile& executable);

void publish(const PatchPlan& plan, protocol::LinkedAllocator& shared);

}  // namespace heapscope::record::linked
