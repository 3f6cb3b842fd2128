#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "readers/common/layout_check.h"
#include "readers/swift/references.h"
#include "readers/swift/task_names.h"

namespace heapscope::readers::swift {

// Swift's tasks, and the slabs that hold their frames.
//
// A task gets no count. It holds one reference to itself until it ends, so it counts as alive only while something can
// resume it, and the pointers that can resume it are not counted. The words of its frames are left to the scan.
class Tasks {
 public:
  Tasks(Heap& heap, Layouts& layouts, ReferenceFinder& references)
      : heap_(heap), layouts_(layouts), metadata_(layouts.types().images().metadata()), references_(references) {}

  // Does nothing for a block of another kind.
  void read(NodeId block);
  bool is_task(uint64_t address) const;

  // Names the pointers to tasks that an actor or a checked continuation keeps outside its fields.
  void read_holder(NodeId object);

  void report_unknown_layouts() const { layout_check_.report(heap_); }

 private:
  struct Task;

  std::optional<uint64_t> read_contexts(const Task& task, NodeId block);
  void read_closure(NodeId block, uint64_t first_context);
  void read_result(const Task& task, NodeId block);
  void read_links(const Task& task, NodeId block);
  void read_slabs(uint64_t address, NodeId block);
  std::vector<uint64_t> async_lets_of(const Task& task) const;
  uint64_t future_of(const Task& task, uint64_t address);
  void name_pointer(NodeId from, uint64_t slot, std::string_view field, bool to_queued_only);

  Heap& heap_;
  Layouts& layouts_;
  const Metadata& metadata_;
  ReferenceFinder& references_;
  TaskNames names_{heap_};
  LayoutCheck layout_check_{"Swift's tasks", "they have no names, and what their old frames held counts as reachable"};
  std::optional<uint64_t> task_size_;  // 0 if the runtime does not state it
  std::vector<uint64_t> resumers_;
};

}  // namespace heapscope::readers::swift
