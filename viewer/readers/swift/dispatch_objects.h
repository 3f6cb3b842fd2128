#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <string_view>

#include "readers/common/layout_check.h"
#include "readers/swift/references.h"

namespace heapscope::readers::swift {

// The C objects behind Dispatch's classes, and the way from each to the closures that it keeps. They get no counts,
// since Dispatch takes references to them whose holders cannot be found.
class DispatchObjects {
 public:
  explicit DispatchObjects(Heap& heap);

  // Does nothing for a block of another kind.
  void read(NodeId block);

  // Whether it is a source that neither an event nor a queue can reach, so that only its Swift object holds it.
  bool is_idle_source(NodeId block) const { return idle_sources_.contains(block); }

  void report_unknown_layouts() const { layout_check_.report(heap_); }

 private:
  void read_source(NodeId block);
  void read_list(NodeId owner, uint64_t slot, std::string_view field);
  NodeId read_continuation(uint64_t address);

  Heap& heap_;
  const LoadedModule* library_;
  LayoutCheck layout_check_{"Dispatch's sources", "the paths through their handlers are guesses"};
  absl::flat_hash_set<NodeId> idle_sources_;
};

// Swift hands a closure to C inside a block, which owns the closure's context. Does nothing for any other block.
void read_closure_in_block(Heap& heap, NodeId block, ReferenceFinder& references);

}  // namespace heapscope::readers::swift
