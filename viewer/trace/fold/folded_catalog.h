#pragma once

#include <vector>

#include "trace/fold/fold_plan.h"

namespace heapscope::trace {

// The catalog of a trace after a fold. Strings, frames, stacks and types keep their ids.
struct FoldedCatalog {
  FoldedCatalog(const TraceIndex& trace, const FoldPlan& plan);

  Catalog catalog;                     // without the stacks
  std::vector<ProcessId> process_ids;  // these two, by the id before the fold
  std::vector<ThreadId> thread_ids;
  CheckpointHead head;  // with only its ids filled in

 private:
  void merge_processes(const TraceIndex& trace, const FoldPlan& plan);
  void merge_threads(const TraceIndex& trace, const FoldPlan& plan);
  void thin_resident_sizes(const TraceIndex& trace, const FoldPlan& plan);
  void thin_accounts(const TraceIndex& trace, const FoldPlan& plan);
};

}  // namespace heapscope::trace
