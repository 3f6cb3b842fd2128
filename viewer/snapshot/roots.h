#pragma once

#include <deque>
#include <string>
#include <vector>

#include "snapshot/address_space.h"
#include "snapshot/heap.h"
#include "snapshot/thread_roots.h"

namespace heapscope::snapshot {

// Memory whose words keep blocks alive. Blocks may lie inside it, and are no part of it.
struct RootRange {
  Range range;
  trace::RootKind kind = trace::RootKind::kGlobal;
  std::string name;               // empty for a module's data and a thread's memory, whose words are named one by one
  trace::ModuleId only_of = 0;    // if set, it keeps only the blocks that this module allocated
  ThreadRoots* thread = nullptr;  // for a thread's memory
};

// All that keeps blocks alive, apart from the variables that readers have explained.
class Roots {
 public:
  // Adds the roots that are no memory: registers, what the kernel holds, and the loader, which keeps its blocks in ways
  // that no scan can follow.
  Roots(Heap& heap, const AddressSpace& space);

  std::span<const RootRange> ranges() const { return ranges_; }  // no two overlap

 private:
  void assign(const RootRange& root);
  void assign_area(const Area& area);
  void assign_finished_threads(const platform::glibc::ThreadLists& lists);
  void assign_registered_region(Range region);
  void add_kernel_references();
  void add_blocks_of_loader();

  Heap& heap_;
  RangeSet unassigned_;
  std::deque<ThreadRoots> threads_;
  std::vector<RootRange> ranges_;
  std::vector<NodeId> held_by_finished_threads_;
};

// The module of the code that called the allocator for this block.
trace::ModuleId allocating_module(const trace::Catalog& catalog, const trace::Block& block);

}  // namespace heapscope::snapshot
