#include "record/core/memory_watch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "process/proc_files.h"
#include "snapshot/inspector.h"
#include "support/memory_guard.h"

namespace heapscope::record {
namespace {

constexpr trace::Time kShortestWait = 1'000'000;
constexpr trace::Time kKillCountInterval = 1'000'000'000;

// A large process takes seconds to end after the kernel has killed it.
constexpr trace::Time kLongestDying = 10'000'000'000;

// The time from one poll to the moment at which the next one has stopped the process, at worst.
constexpr trace::Time kTimeToStop = 20'000'000;

uint64_t distance_between(uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); }

}  // namespace

void MemoryWatch::add(trace::ProcessId id, trace::Time now) {
  const trace::Process& process = catalog_.processes[id];
  Member& member = members_[id] = {.pid = process.pid};
  join_group(member, member.pid, now);
  // A fork starts as large as its parent, without having grown.
  if (!thresholds_.sizes.empty() && process.parent != trace::kNoProcess) {
    const uint64_t bytes = process::resident_size_of(member.pid).bytes;
    member.sizes_passed =
        std::ranges::count_if(thresholds_.sizes, [&](const auto& size) { return size.bytes <= bytes; });
  }
  next_poll_ = std::min(next_poll_, std::max(now, last_poll_ + (members_.size() - 1) * kTimeToStop));
}

void MemoryWatch::remove(trace::ProcessId id, trace::Time now) {
  const auto member = members_.extract(id);
  if (!member) return;
  Group& group = groups_.at(member.mapped().group);
  const trace::Process& process = catalog_.processes[id];
  // A parent may reap it before its status is read. The kernel chooses the largest.
  if ((process.ending == trace::Ending::kSignalled && process.status == SIGKILL) ||
      (process.ending == trace::Ending::kUnknown && (group.largest == id || group.members == 1))) {
    count_kills(group, now);
    if (group.unexplained_kills != 0) {
      --group.unexplained_kills;
      trace::Process& killed = catalog_.edit_process(id);
      killed.ending = trace::Ending::kSignalled;
      killed.status = SIGKILL;
      killed.killed_for_memory = true;
      if (const auto use = group.files.tightest_limit()) killed.memory_limit = use->limit;
    }
  }
  leave_group(member.mapped());
}

// Also moves a member that has changed its group. Version 1 shows one that is exiting in the root group.
void MemoryWatch::join_group(Member& member, int tid, trace::Time now) {
  std::string name = process::read_proc_file(tid, "cgroup");
  if (name.empty()) name = "unknown";
  if (!member.group.empty()) {
    if (name == member.group || process::task_status(tid).value_or(process::TaskStatus{.is_exiting = true}).is_exiting)
      return;
    leave_group(member);
  }
  member.group = std::move(name);
  auto group = groups_.find(member.group);
  if (group == groups_.end()) {
    group = groups_.emplace(member.group, Group{process::MemoryGroup(tid, member.group)}).first;
    count_kills(group->second, now);
    group->second.unexplained_kills = 0;
  }
  ++group->second.members;
}

void MemoryWatch::leave_group(const Member& member) {
  if (--groups_.at(member.group).members == 0) groups_.erase(member.group);
}

// A service manager may remove the group as soon as it is empty. The machine's count includes the group's.
void MemoryWatch::count_kills(Group& group, trace::Time now) {
  const std::optional<uint64_t> kills = group.files.kills();
  const uint64_t on_machine = process::kills_on_machine();
  const uint64_t more = kills && group.kills ? *kills - *group.kills : on_machine - group.kills_on_machine;
  if (now > group.last_kill_at + kLongestDying) group.unexplained_kills = 0;
  if (more != 0) group.last_kill_at = now;
  group.unexplained_kills += more;
  group.kills = kills;
  group.kills_on_machine = on_machine;
  group.kills_counted_at = now;
}

MemoryWatch::Findings MemoryWatch::poll(trace::Time now, bool is_under_way) {
  Findings findings;
  next_poll_ = UINT64_MAX;
  poll_again_before(UINT64_MAX, now);
  for (auto& [name, group] : groups_) {
    group.largest = trace::kNoProcess;
    group.bytes_of_members = 0;
  }
  for (auto& [id, member] : members_) poll_member(id, member, now, findings);
  for (auto& [name, group] : groups_) poll_group(group, now, is_under_way, findings);
  last_poll_ = now;
  next_poll_ += (members_.size() - std::min<size_t>(members_.size(), 1)) * kShortestWait / 2;
  return findings;
}

void MemoryWatch::poll_again_before(uint64_t more_bytes, trace::Time now) {
  next_poll_ = std::min<trace::Time>(next_poll_, now + process::time_to_fill(more_bytes).count());
}

void MemoryWatch::poll_member(trace::ProcessId id, Member& member, trace::Time now, Findings& findings) {
  const int tid = process::running_thread_of(member.pid);
  join_group(member, tid, now);
  if (const process::ResidentSize size = process::resident_size_of(tid); size.bytes != 0) {
    member.bytes = size.bytes;
    member.anonymous_bytes = size.anonymous_bytes;
  }
  Group& group = groups_.at(member.group);
  group.bytes_of_members += member.bytes;
  if (group.largest == trace::kNoProcess || member.bytes > members_.at(group.largest).bytes) group.largest = id;

  const std::vector<Thresholds::Size>& sizes = thresholds_.sizes;
  const size_t passed_before = member.sizes_passed;
  while (member.sizes_passed < sizes.size() && member.bytes >= sizes[member.sizes_passed].bytes) ++member.sizes_passed;
  if (member.sizes_passed != passed_before) findings.due.push_back({member.pid, sizes[member.sizes_passed - 1].name});
  if (member.sizes_passed < sizes.size()) poll_again_before(sizes[member.sizes_passed].bytes - member.bytes, now);
}

void MemoryWatch::poll_group(Group& group, trace::Time now, bool is_under_way, Findings& findings) {
  if (now >= group.kills_counted_at + kKillCountInterval) count_kills(group, now);
  const std::optional<process::MemoryUse> use = group.files.tightest_limit();
  if (!use || use->limit == 0) return;
  has_seen_limit_ = true;
  const uint64_t before = std::exchange(group.used, use->used);
  const double bytes_per_nanosecond =
      before == 0 || use->used <= before
          ? 0
          : double(use->used - before) / double(std::max(now - last_poll_, kShortestWait));
  findings.has_neared_limit |= mark_nearness(group, *use, now);
  poll_again_before(use->room(), now);
  const auto coming = static_cast<uint64_t>(bytes_per_nanosecond * kTimeToStop);
  if (use->room() < 4 * coming) next_poll_ = now + kShortestWait;
  if (!is_under_way) judge_shares(group, *use, coming, now, findings);
}

// Returns whether the figure rose. It changes in steps, since each change writes the whole process again.
bool MemoryWatch::mark_nearness(Group& group, const process::MemoryUse& use, trace::Time now) {
  const uint64_t used = use.room() < use.limit / 4 ? use.used : 0, step = use.limit / 50;
  const uint64_t marked = members_.contains(group.marked) ? catalog_.processes[group.marked].memory_near_limit : 0;
  // A killed process's memory is freed before it ends, and the end of pid 1 kills the recorder, so keep the figure.
  if (used + step <= marked) {
    count_kills(group, now);
    if (group.unexplained_kills != 0) return false;
  }
  if (group.marked != group.largest && marked != 0) catalog_.edit_process(group.marked).memory_near_limit = 0;
  group.marked = group.largest;
  const trace::Process& known = catalog_.processes[group.largest];
  const uint64_t before = known.memory_near_limit;
  if (known.memory_limit == use.limit && distance_between(used, before) < step) return false;
  trace::Process& process = catalog_.edit_process(group.largest);
  process.memory_limit = use.limit;
  process.memory_near_limit = used;
  return used > before;
}

// What a snapshot would take of the room under this limit.
uint64_t MemoryWatch::bytes_for_snapshot(Member& member, const process::MemoryUse& use) {
  if (!own_group_) own_group_.emplace(getpid());
  if (!own_group_->lies_within(use.folder)) return 0;
  if (distance_between(member.anonymous_bytes, member.blocks_counted_at) > member.anonymous_bytes / 128) {
    member.blocks = count_blocks_(member.pid, member.blocks_counted_at = member.anonymous_bytes);
  }
  // Roots, symbols and types take some memory however few the blocks are, and a heap may be rich in edges.
  constexpr uint64_t kFixedBytes = 8 << 20;
  return MemoryGuard::kReserve + kFixedBytes + member.blocks * snapshot::kInspectionBytesPerBlock * 7 / 4;
}

// The snapshot is of the largest process, which is the one that the kernel would kill. It comes before its share is
// reached if there would be no room or no time for it then.
void MemoryWatch::judge_shares(Group& group, const process::MemoryUse& use, uint64_t coming, trace::Time now,
                               Findings& findings) {
  Member& member = members_.at(group.largest);
  const std::vector<Thresholds::Share>& shares = thresholds_.shares;
  // A group that is full of other processes says nothing of ours.
  if ((member.shares_passed == shares.size() && !member.has_failed) || group.bytes_of_members < use.used / 10) return;
  const auto bytes_of = [&](size_t share) { return static_cast<uint64_t>(shares[share].of_limit * double(use.limit)); };
  const auto order = [&](size_t index, std::string_view prefix) {
    const Thresholds::Share& share = shares[index];
    member.share_ordered = index;
    member.has_failed = false;
    const auto cause = share.is_default ? trace::SnapshotCause::kNearLimit : trace::SnapshotCause::kThreshold;
    findings.due.push_back({member.pid, fmt::format("{}{}", prefix, share.name), cause, true});
  };
  const uint64_t needed = bytes_for_snapshot(member, use);
  // The margin keeps a group that hovers at the threshold from being paused over and over.
  if (const uint64_t margin = use.limit / 10;
      member.has_failed && use.used + margin < bytes_of(member.share_ordered) && use.room() > needed + margin) {
    member.has_failed = false;
    member.shares_passed = member.share_ordered;
    member.early_snapshot_at = 0;
  }
  if (member.shares_passed == shares.size()) return;
  const bool is_worth_trying = member.early_snapshot_at == 0 || use.room() > needed;

  const size_t passed_before = member.shares_passed;
  while (member.shares_passed < shares.size() && use.used >= bytes_of(member.shares_passed)) ++member.shares_passed;
  if (member.shares_passed != passed_before) {
    if (is_worth_trying) order(member.shares_passed - 1, "");
  } else if (use.room() < needed + coming) {
    if (!is_worth_trying || (member.early_snapshot_at != 0 && use.used < member.early_snapshot_at + use.limit / 10))
      return;
    member.early_snapshot_at = use.used;
    order(member.shares_passed, "before ");
  } else {
    poll_again_before(std::min(use.room() - needed, bytes_of(member.shares_passed) - use.used), now);
  }
}

void MemoryWatch::note_failed_snapshot(trace::ProcessId id) {
  if (const auto member = members_.find(id); member != members_.end()) member->second.has_failed = true;
}

bool MemoryWatch::has_passed_all(trace::ProcessId id) const {
  const Member& member = members_.at(id);
  return member.sizes_passed == thresholds_.sizes.size() && member.shares_passed == thresholds_.shares.size();
}

std::string MemoryWatch::missing_limit() const {
  if (has_seen_limit_ || thresholds_.shares.empty() || thresholds_.shares.front().is_default) return "";
  return fmt::format(
      "its control group has no memory limit for --snapshot {} to be a share of; give a size, such as 2GB",
      thresholds_.shares.front().name);
}

}  // namespace heapscope::record
