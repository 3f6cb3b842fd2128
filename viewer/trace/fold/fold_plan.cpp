#include "trace/fold/fold_plan.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>

#include "trace/fold/thinning.h"

namespace heapscope::trace {
namespace {

// Each of these adds moments or cells to the checkpoint.
struct FoldAllowance {
  size_t snapshots;  // of the folded past, apart from those at the end of a process
  size_t marks;
  size_t peaks;  // of single processes
  size_t ended;  // processes, and as many threads
};
constexpr FoldAllowance kUsualAllowance{48, 48, 16, 256};
constexpr FoldAllowance kLeastAllowance{0, 0, 1, 0};
constexpr FoldAllowance kDigestAllowance{0, 120, 16, 0};

constexpr size_t kTimelineColumns = 128;

uint64_t stored_size(const StoredSnapshot& snapshot) {
  return snapshot.head.end() - (snapshot.parts.empty() ? snapshot.head : snapshot.parts.front()).offset;
}

class FoldPlanner {
 public:
  FoldPlanner(const TraceIndex& trace, uint64_t budget, Severity severity)
      : trace_(trace),
        catalog_(trace.catalog),
        budget_(budget),
        severity_(severity),
        allowance_(severity == Severity::kUsual    ? kUsualAllowance
                   : severity == Severity::kDigest ? kDigestAllowance
                                                   : kLeastAllowance) {}

  FoldPlan plan() && {
    list_snapshots();
    choose_cut();
    choose_snapshots();
    choose_marks();
    choose_processes();
    choose_threads();
    if (severity_ == Severity::kDigest) {
      plan_.processes.assign(plan_.processes.size(), true);
      plan_.threads.assign(plan_.threads.size(), true);
    }
    outline_past();
    return std::move(plan_);
  }

 private:
  const SnapshotInfo& info(size_t snapshot) const { return trace_.snapshots[snapshot].description.info; }
  bool has_ended(Time end) const { return end != 0 && end < plan_.cut_time; }

  // The first, the largest and the newest stay.
  void list_snapshots() {
    for (const StoredSnapshot& snapshot : trace_.snapshots)
      snapshots_.push_back({snapshot.description.info.time, stored_size(snapshot)});
    if (snapshots_.empty() || severity_ >= Severity::kNoSnapshots) return;
    const auto largest =
        std::ranges::max_element(trace_.snapshots, {}, [](auto& one) { return one.description.bytes; });
    snapshots_.front().must_stay = snapshots_[largest - trace_.snapshots.begin()].must_stay = true;
    snapshots_.back().must_stay |= severity_ == Severity::kUsual;
  }

  // The budget has three parts: the catalog and the checkpoint, the old snapshots, and all that follows the cut.
  void choose_cut() {
    const uint64_t old_state = trace_.checkpoint_chunk ? trace_.checkpoint_chunk->end() : 0;
    uint64_t all = 0, essential = 0;
    for (const ThinningItem& snapshot : snapshots_) {
      all += snapshot.cost;
      essential += snapshot.must_stay ? snapshot.cost : 0;
    }
    const auto take = [](uint64_t& room, uint64_t bytes) { room -= std::min(room, bytes); };
    uint64_t room = severity_ == Severity::kUsual ? budget_ : 0;
    take(room, std::max(old_state + old_state / 4, budget_ / 4));
    room_for_snapshots_ = room;
    take(room, std::max(essential, std::min(all, room / 2)));

    const std::vector<ChunkPlace>& chunks = trace_.event_chunks;
    const uint64_t end = trace_.last_chunk.end();
    plan_.folded_chunks = chunks.size();
    while (plan_.folded_chunks > 1 && end - chunks[plan_.folded_chunks - 2].end() <= room) --plan_.folded_chunks;

    EventSummary summary = trace_.checkpoint.summary;
    if (plan_.folded_chunks > 0) {
      const ChunkPlace& last = chunks[plan_.folded_chunks - 1];
      summary = read_record<EventSummary>(head_of_payload(trace_.input.payload(last)));
      plan_.cut_offset = last.end();
    }
    plan_.cut_time = summary.time;
    plan_.cut_index = summary.tree.events;
    for (const auto* places : {&chunks, &trace_.late_name_chunks}) {
      for (const ChunkPlace& place : *places)
        plan_.copied_bytes += place.offset >= plan_.cut_offset ? place.stored_size() : 0;
    }
    take(room_for_snapshots_, plan_.copied_bytes);
  }

  bool needs_moment(size_t snapshot) const {
    return plan_.snapshots[snapshot] && info(snapshot).event_index <= plan_.cut_index &&
           !ends_process(info(snapshot).cause);
  }

  // One among the kept events stays, since it gives types to their blocks.
  void choose_snapshots() {
    for (size_t index = 0; index < snapshots_.size(); ++index)
      snapshots_[index].must_stay |= info(index).event_index > plan_.cut_index;
    plan_.snapshots = thin_evenly(snapshots_, room_for_snapshots_);

    std::vector<size_t> folded;
    std::vector<ThinningItem> moments;
    for (size_t index = 0; index < snapshots_.size(); ++index) {
      if (!needs_moment(index) || catalog_.settings.has_no_events) continue;
      folded.push_back(index);
      moments.push_back({snapshots_[index].time, 1, snapshots_[index].must_stay});
    }
    const std::vector<bool> stays = thin_evenly(moments, allowance_.snapshots);
    for (size_t at = 0; at < folded.size(); ++at) plan_.snapshots[folded[at]] = stays[at];
    for (size_t index = 0; index < snapshots_.size(); ++index)
      plan_.copied_bytes += plan_.snapshots[index] ? snapshots_[index].cost : 0;
  }

  // A mark at a kept snapshot is that snapshot's own.
  void choose_marks() {
    absl::flat_hash_set<uint64_t> at_snapshots;
    for (size_t index = 0; index < snapshots_.size(); ++index) {
      if (needs_moment(index)) at_snapshots.insert(info(index).event_index);
    }
    std::vector<ThinningItem> items;
    for (const Mark& mark : catalog_.marks) {
      if (mark.time > plan_.cut_time || mark.event_index > plan_.cut_index) break;
      const bool is_free = at_snapshots.erase(mark.event_index) != 0;
      items.push_back({mark.time, is_free ? 0U : 1U, is_free});
    }
    plan_.marks = thin_evenly(items, allowance_.marks);
    plan_.marks.resize(catalog_.marks.size(), true);
  }

  // Of those that have ended, these stay: the first program, the largest, the newest, and those with a snapshot.
  void choose_processes() {
    std::vector<bool>& kept = plan_.processes;
    kept.resize(catalog_.processes.size());
    size_t newest = allowance_.ended;
    for (ProcessId id = kept.size(); id-- > 0;) {
      const Process& process = catalog_.processes[id];
      const bool is_first = id <= kUsualAllowance.ended && process.pid == catalog_.processes.front().pid;
      kept[id] = process.merged == 0 && (is_first || !has_ended(process.end) || (newest > 0 && newest-- > 0));
    }
    peaks_.resize(kept.size());
    std::iota(peaks_.begin(), peaks_.end(), 0);
    std::erase_if(peaks_, [&](ProcessId id) { return catalog_.processes[id].merged != 0; });
    std::ranges::stable_sort(peaks_, std::greater(),
                             [&](ProcessId id) { return trace_.process_totals[id].peak_bytes; });
    peaks_.resize(std::min(peaks_.size(), allowance_.peaks));
    for (size_t index = 0; index < snapshots_.size(); ++index) {
      if (!plan_.snapshots[index]) continue;
      kept[info(index).process] = true;
      if (peaks_.size() < allowance_.peaks + allowance_.ended) peaks_.push_back(info(index).process);
    }
    for (const ProcessId id : peaks_) kept[id] = true;
  }

  // A process's first thread stays with it.
  void choose_threads() {
    plan_.threads.resize(catalog_.threads.size());
    size_t newest = allowance_.ended;
    for (ThreadId id = plan_.threads.size(); id-- > 0;) {
      const Thread& thread = catalog_.threads[id];
      const Process& process = catalog_.processes[thread.process];
      if (thread.merged != 0 || !plan_.processes[thread.process]) continue;
      const bool is_over = has_ended(thread.end) || has_ended(process.end);
      plan_.threads[id] = id == 0 || thread.tid == process.pid || !is_over || (newest > 0 && newest-- > 0);
    }
  }

  void outline_past() {
    std::vector<FoldedMoment>& fixed = plan_.outline.fixed;
    for (size_t index = 0; index < snapshots_.size(); ++index) {
      if (needs_moment(index)) fixed.push_back({info(index).time, info(index).event_index});
    }
    for (size_t index = 0; index < catalog_.marks.size(); ++index) {
      if (plan_.marks[index]) fixed.push_back({catalog_.marks[index].time, catalog_.marks[index].event_index});
    }
    fixed.push_back({trace_.tree.peak_time + 1, trace_.tree.peak_event_index});
    for (const ProcessId id : peaks_)
      fixed.push_back({trace_.process_totals[id].peak_time + 1, trace_.process_totals[id].peak_event_index});
    std::erase_if(fixed, [&](const FoldedMoment& moment) { return moment.event_index >= plan_.cut_index; });
    std::ranges::stable_sort(fixed, {}, &FoldedMoment::event_index);

    // A cell takes about 6 bytes in the file, and 50 in memory while it is counted.
    constexpr size_t kMostCells = 1'000'000;
    plan_.outline.column = plan_.cut_time / kTimelineColumns + 1;
    plan_.outline.most_cells = severity_ == Severity::kUsual || severity_ == Severity::kDigest
                                   ? std::min<uint64_t>(budget_ / 50, kMostCells)
                                   : 0;
  }

  const TraceIndex& trace_;
  const Catalog& catalog_;
  const uint64_t budget_;
  const Severity severity_;
  const FoldAllowance allowance_;
  std::vector<ThinningItem> snapshots_;
  uint64_t room_for_snapshots_ = 0;
  std::vector<ProcessId> peaks_;  // the processes whose peak becomes a moment
  FoldPlan plan_;
};

}  // namespace

FoldPlan plan_fold(const TraceIndex& trace, uint64_t budget, Severity severity) {
  return FoldPlanner(trace, budget, severity).plan();
}

}  // namespace heapscope::trace
