#include "analysis/graph/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "support/text.h"
#include "support/units.h"
#include "trace/process_choice.h"

namespace heapscope::analysis {
namespace {

bool is_idle_fork(const trace::Reader& reader, trace::ProcessId id) {
  const trace::Process& process = reader.catalog().processes[id];
  return process.parent != trace::kNoProcess && reader.catalog().processes[process.parent].program == process.program &&
         process.untraced_reason.empty() && process.ending != trace::Ending::kRunning &&
         process.ending != trace::Ending::kDetached && reader.catalog().settings.sample_bytes == 0 &&
         reader.totals(id).allocations == 0;
}

// An attach is about a span of time, which its last snapshot ends. So is an inspection.
bool is_at_end(const trace::Catalog& catalog, const trace::SnapshotInfo& snapshot) {
  const trace::Process& process = catalog.processes[snapshot.process];
  const bool is_of_inspection = snapshot.name.starts_with("inspect") ||
                                (catalog.settings.has_no_events && snapshot.cause == trace::SnapshotCause::kThreshold);
  return snapshot.cause == trace::SnapshotCause::kExit ||
         (process.attached && process.ending == trace::Ending::kDetached && snapshot.name == "detach") ||
         (process.is_walked && process.ending == trace::Ending::kDetached && is_of_inspection);
}

bool is_partly_seen(const trace::Process& process) {
  return std::ranges::any_of(process.notes, [](const std::string& note) { return note.ends_with(trace::kPartlySeen); });
}

bool is_at_crash(const trace::Reader& reader, const CoverageGap& gap) {
  return gap.kind == CoverageGap::Kind::kEarlierSnapshot &&
         reader.snapshots()[gap.snapshot].cause == trace::SnapshotCause::kCrash;
}

// A crash may have damaged the heap, so its snapshot alone cannot show that there are no leaks.
bool has_sound_snapshot(const trace::Reader& reader, const CoverageGap& gap) {
  if (gap.kind <= CoverageGap::Kind::kNoSnapshot || reader.snapshots()[gap.snapshot].lacks_blocks) return false;
  if (!is_at_crash(reader, gap)) return true;
  return std::ranges::count(reader.snapshots(), gap.process, &trace::SnapshotInfo::process) > 1;
}

std::string what_became_of(const trace::Reader& reader, const trace::Process& process) {
  if (process.has_lost_snapshot) return "the trace had no room to keep the one at its end";
  switch (process.ending) {
    case trace::Ending::kRunning:
      return is_cut_short(reader, process) ? "the trace is cut before its end" : "it is still running";
    case trace::Ending::kDetached:
      return "it ran on after the recording";
    case trace::Ending::kSignalled:
      if (process.killed_for_memory) return "it was killed for memory";
      return fmt::format("signal {} ({}) ended it", process.status, strsignal(process.status));
    default:
      return "it ended without a snapshot at exit";
  }
}

}  // namespace

bool is_cut_short(const trace::Reader& reader, const trace::Process& process) {
  // A fault is given as the reason also while the recorder still writes.
  const auto is_reason = [&](const trace::Process& any) {
    return !any.fault.empty() && reader.incomplete_reason().ends_with(any.fault);
  };
  return process.ending == trace::Ending::kRunning && !reader.incomplete_reason().empty() && !reader.is_live() &&
         std::ranges::none_of(reader.catalog().processes, is_reason);
}

std::vector<trace::ProcessId> processes_in_question(const trace::Reader& reader, std::optional<int> pid) {
  std::vector<trace::ProcessId> ids;
  for (trace::ProcessId id = 0; id < reader.catalog().processes.size(); ++id) {
    const trace::Process& process = reader.catalog().processes[id];
    if (reader.chosen_processes()[id] && pid.value_or(process.pid) == process.pid && !trace::is_left_out(process) &&
        process.ending != trace::Ending::kReplacedByExec && (pid || !is_idle_fork(reader, id))) {
      ids.push_back(id);
    }
  }
  return ids;
}

std::vector<CoverageGap> find_gaps(const trace::Reader& reader, std::optional<int> pid) {
  std::vector<std::optional<size_t>> last(reader.catalog().processes.size());
  for (size_t index = 0; index < reader.snapshots().size(); ++index) last[reader.snapshots()[index].process] = index;
  std::vector<CoverageGap> gaps;
  for (const trace::ProcessId id : processes_in_question(reader, pid)) {
    const trace::Process& process = reader.catalog().processes[id];
    if (!process.untraced_reason.empty()) {
      gaps.push_back({CoverageGap::Kind::kNotTraced, id});
    } else if (!last[id]) {
      gaps.push_back({CoverageGap::Kind::kNoSnapshot, id});
    } else if (!is_at_end(reader.catalog(), reader.snapshots()[*last[id]])) {
      gaps.push_back({CoverageGap::Kind::kEarlierSnapshot, id, *last[id]});
    } else if (is_partly_seen(process)) {
      gaps.push_back({CoverageGap::Kind::kPartlySeen, id, *last[id]});
    }
  }
  return gaps;
}

std::string gap_phrase(const trace::Reader& reader, const CoverageGap& gap) {
  const trace::Process& process = reader.catalog().processes[gap.process];
  if (process.merged != 0)
    return fmt::format("the trace had no room to keep the snapshots of {}",
                       counted(process.merged, "earlier process", "earlier processes"));
  const std::string who = fmt::format("{} (pid {})", base_name(process.program), process.pid);
  if (gap.kind == CoverageGap::Kind::kNotTraced)
    return fmt::format("{} was not traced: {}", who, process.untraced_reason);
  if (gap.kind == CoverageGap::Kind::kNoSnapshot)
    return fmt::format("{} has no snapshot: {}", who, what_became_of(reader, process));
  const trace::SnapshotInfo& snapshot = reader.snapshots()[gap.snapshot];
  if (!snapshot.omission.empty())
    return fmt::format("a block of {} that no root reaches may still be in use, since {}", who, snapshot.omission);
  if (gap.kind == CoverageGap::Kind::kPartlySeen)
    return who + " has an allocator of its own, whose blocks were not seen";
  if (reader.catalog().settings.has_no_events && snapshot.name == "core")
    return who + " was searched only at the moment of its core";
  if (snapshot.cause == trace::SnapshotCause::kCrash)
    return fmt::format("{} was searched only at its crash: {}", who, what_became_of(reader, process));
  return fmt::format("{} was searched only in the earlier snapshot '{}', at {}: {}", who, snapshot.name,
                     format_duration(snapshot.time), what_became_of(reader, process));
}

std::string gaps_phrase(const trace::Reader& reader, const std::vector<CoverageGap>& gaps) {
  if (gaps.empty()) return "";
  std::string first = gap_phrase(reader, gaps.front());
  if (gaps.size() == 1) return first;
  return fmt::format("{}, and {} not searched at the end either", first,
                     counted(gaps.size() - 1, "other process was", "other processes were"));
}

std::string gap_advice(const trace::Reader& reader, const CoverageGap& gap) {
  const trace::Process& process = reader.catalog().processes[gap.process];
  std::string advice;
  if (process.has_lost_snapshot) {
    advice = "record with a larger --keep";
  } else if (is_at_crash(reader, gap) ||
             (gap.kind == CoverageGap::Kind::kEarlierSnapshot && !reader.snapshots()[gap.snapshot].omission.empty())) {
    advice = "'heapscope why' shows what held its memory";
  } else if (gap.kind == CoverageGap::Kind::kEarlierSnapshot || gap.kind == CoverageGap::Kind::kPartlySeen) {
    advice = "accept that snapshot with --snapshot " + shell_quote(reader.snapshots()[gap.snapshot].name);
  } else if (gap.kind == CoverageGap::Kind::kNoSnapshot && process.ending == trace::Ending::kRunning) {
    advice = fmt::format("wait for its end, as 'record --wait' does, or run 'heapscope snapshot {}'", process.pid);
  } else if (gap.kind == CoverageGap::Kind::kNoSnapshot) {
    advice = "record with --snapshot 10s, or use 'heapscope snapshot PID' while it runs";
  }
  if (processes_in_question(reader).size() == 1) return advice;
  return advice + (advice.empty() ? "" : ", or ") + "choose the programs to judge with --process GLOB";
}

std::string why_no_verdict(const trace::Reader& reader, std::optional<int> pid) {
  const trace::Catalog& catalog = reader.catalog();
  if (catalog.settings.sample_bytes != 0 && reader.snapshots().empty()) {
    return "this trace was recorded with --sample and has no snapshot; add --snapshot exit, or use 'heapscope snapshot "
           "PID'";
  }
  if (!reader.incomplete_reason().empty() && !reader.is_live())
    return "the trace is incomplete: " + reader.incomplete_reason();
  const std::vector<trace::ProcessId> ids = processes_in_question(reader, pid);
  if (ids.empty()) {
    return std::ranges::all_of(catalog.processes, trace::is_left_out)
               ? "no program matched --process, so none was traced"
               : "the chosen programs were not traced, or exec replaced them, so none has a snapshot at its end";
  }
  // The first process is the one that the user started, also where it became another program after its children began.
  const auto started = std::ranges::find(ids, catalog.processes.front().pid,
                                         [&](trace::ProcessId id) { return catalog.processes[id].pid; });
  for (const CoverageGap& gap : find_gaps(reader, pid)) {
    if (gap.process != (started != ids.end() ? *started : ids.front()) || has_sound_snapshot(reader, gap)) continue;
    const std::string advice = gap_advice(reader, gap);
    return gap_phrase(reader, gap) + (advice.empty() ? "" : "; ") + advice;
  }
  return "";
}

std::string why_inconclusive(const trace::Reader& reader, std::optional<int> pid) {
  if (std::string reason = why_no_verdict(reader, pid); !reason.empty()) return reason;
  if (std::string gaps = gaps_phrase(reader, find_gaps(reader, pid)); !gaps.empty()) return gaps;
  return reader.catalog().processes.front().attached && !reader.catalog().processes.front().is_walked
             ? "only the blocks from after the attach were searched"
             : "";
}

}  // namespace heapscope::analysis
