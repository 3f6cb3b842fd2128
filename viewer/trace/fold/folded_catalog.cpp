#include "trace/fold/folded_catalog.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace heapscope::trace {

FoldedCatalog::FoldedCatalog(const TraceIndex& trace, const FoldPlan& plan) {
  const Catalog& old = trace.catalog;
  catalog.settings = old.settings;
  catalog.strings = old.strings;
  catalog.modules = old.modules;
  catalog.frames = old.frames;
  catalog.types = old.types;
  catalog.stack_types = old.stack_types;
  catalog.allocator_calls = old.allocator_calls;
  catalog.block_sizes = old.block_sizes;
  merge_processes(trace, plan);
  merge_threads(trace, plan);
  for (size_t index = 0; index < old.marks.size(); ++index) {
    const Mark& mark = old.marks[index];
    if (plan.marks[index] && plan.processes[mark.process])
      catalog.marks.emplace_back(mark).process = process_ids[mark.process];
  }
  for (const TestEdge& edge : old.test_edges) {
    if (plan.processes[edge.process]) catalog.test_edges.emplace_back(edge).process = process_ids[edge.process];
  }
  thin_resident_sizes(trace, plan);
  thin_accounts(trace, plan);
}

void FoldedCatalog::merge_processes(const TraceIndex& trace, const FoldPlan& plan) {
  const Table<Process>& old = trace.catalog.processes;
  const auto merged_id = static_cast<ProcessId>(std::ranges::count(plan.processes, true));
  Process merged{.program = "(earlier processes)", .start = UINT64_MAX, .ending = Ending::kUnknown};
  for (ProcessId id = 0; id < old.size(); ++id) {
    Process process = old[id];
    process_ids.push_back(plan.processes[id] ? catalog.processes.size() : merged_id);
    if (plan.processes[id]) {
      const bool has_parent = process.parent != kNoProcess && plan.processes[process.parent];
      process.parent = has_parent ? process_ids[process.parent] : kNoProcess;
      catalog.processes.push_back(std::move(process));
      head.recorded_processes.push_back(trace.renumbering.processes.recorded_id(id));
      continue;
    }
    if (merged.merged == 0) merged.untraced_reason = process.untraced_reason;
    if (merged.untraced_reason != process.untraced_reason) merged.untraced_reason.clear();
    merged.merged += std::max<uint64_t>(process.merged, 1);
    merged.start = std::min(merged.start, process.start);
    merged.end = std::max(merged.end, process.end);
    if (merged.fault.empty()) merged.fault = process.fault;
  }
  for (size_t index = 0; index < trace.snapshots.size(); ++index) {
    const SnapshotInfo& info = trace.snapshots[index].description.info;
    if (!plan.snapshots[index] && ends_process(info.cause) && plan.processes[info.process])
      catalog.processes[process_ids[info.process]].has_lost_snapshot = true;
  }
  head.next_recorded_process = trace.renumbering.processes.recorded_id(old.size());
  if (merged.merged == 0) return;
  merged.has_lost_snapshot = true;
  catalog.processes.push_back(std::move(merged));
  head.recorded_processes.push_back(IdTranslation::kMerged);
}

void FoldedCatalog::merge_threads(const TraceIndex& trace, const FoldPlan& plan) {
  const Table<Thread>& old = trace.catalog.threads;
  absl::flat_hash_map<ProcessId, ThreadId> merged_of_process;
  for (ThreadId id = 0; id < old.size(); ++id) {
    const ProcessId process = process_ids[old[id].process];
    const ThreadId next = catalog.threads.size();
    thread_ids.push_back(plan.threads[id] ? next : merged_of_process.try_emplace(process, next).first->second);
    if (thread_ids[id] == next) {
      catalog.threads.push_back(plan.threads[id] ? old[id] : Thread{.name = "earlier threads"});
      catalog.threads.back().process = process;
      head.recorded_threads.push_back(plan.threads[id] ? trace.renumbering.threads.recorded_id(id)
                                                       : IdTranslation::kMerged);
    }
    if (!plan.threads[id]) catalog.threads[thread_ids[id]].merged += std::max<uint64_t>(old[id].merged, 1);
  }
  head.next_recorded_thread = trace.renumbering.threads.recorded_id(old.size());
}

// In the folded past, a process keeps its highest sample of each column of the timeline, and its last.
void FoldedCatalog::thin_resident_sizes(const TraceIndex& trace, const FoldPlan& plan) {
  const std::vector<ResidentSample>& samples = trace.catalog.resident;
  const auto column_of = [&](const ResidentSample& sample) {
    return std::pair(sample.process, sample.time / plan.outline.column);
  };
  absl::flat_hash_map<std::pair<ProcessId, uint64_t>, const ResidentSample*> highest;
  absl::flat_hash_map<ProcessId, const ResidentSample*> last;
  for (const ResidentSample& sample : samples) {
    if (sample.time >= plan.cut_time || !plan.processes[sample.process]) continue;
    const ResidentSample*& best = highest[column_of(sample)];
    if (best == nullptr || sample.bytes > best->bytes) best = &sample;
    last[sample.process] = &sample;
  }
  for (const ResidentSample& sample : samples) {
    if (!plan.processes[sample.process]) continue;
    if (sample.time >= plan.cut_time || highest[column_of(sample)] == &sample || last[sample.process] == &sample)
      catalog.resident.emplace_back(sample).process = process_ids[sample.process];
  }
}

// A process keeps the accounts of its kept snapshots, its largest and its last.
void FoldedCatalog::thin_accounts(const TraceIndex& trace, const FoldPlan& plan) {
  absl::flat_hash_set<std::pair<ProcessId, std::string_view>> snapshots;
  for (size_t index = 0; index < trace.snapshots.size(); ++index) {
    const SnapshotInfo& info = trace.snapshots[index].description.info;
    if (plan.snapshots[index]) snapshots.emplace(info.process, info.name);
  }
  absl::flat_hash_map<ProcessId, const ResidentAccount*> largest, last;
  for (const ResidentAccount& account : trace.catalog.accounts) {
    const ResidentAccount*& best = largest[account.process];
    if (best == nullptr || account.resident_bytes > best->resident_bytes) best = &account;
    last[account.process] = &account;
  }
  for (const ResidentAccount& account : trace.catalog.accounts) {
    const ProcessId process = account.process;
    if (!plan.processes[process]) continue;
    if (snapshots.erase({process, account.name}) != 0 || largest[process] == &account || last[process] == &account)
      catalog.accounts.emplace_back(account).process = process_ids[process];
  }
}

}  // namespace heapscope::trace
