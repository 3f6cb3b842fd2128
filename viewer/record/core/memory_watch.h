#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "process/memory_group.h"
#include "record/recording/options.h"
#include "trace/model/catalog.h"
#include "trace/model/snapshot.h"

namespace heapscope::record {

// For a guess at the number of blocks in a heap that has not been walked.
inline constexpr uint64_t kUsualBlockBytes = 128, kSmallestBlockBytes = 8;

// Watches processes approach their thresholds and their memory limits, and knows which the kernel killed for memory.
// It keeps the catalog's processes up to date with that, since a kill may take the recorder with it.
class MemoryWatch {
 public:
  struct DueSnapshot {
    int pid = 0;
    std::string name;
    trace::SnapshotCause cause = trace::SnapshotCause::kThreshold;
    bool is_near_limit = false;  // so the process has to stop at once, and stay stopped
  };
  struct Findings {
    std::vector<DueSnapshot> due;
    bool has_neared_limit = false;  // so the trace should be written now
  };

  // `count_blocks` estimates how many a snapshot of the process would have, given its anonymous resident bytes.
  MemoryWatch(trace::Catalog& catalog, Thresholds thresholds, std::function<uint64_t(int pid, uint64_t)> count_blocks)
      : catalog_(catalog), thresholds_(std::move(thresholds)), count_blocks_(std::move(count_blocks)) {}

  void add(trace::ProcessId id, trace::Time now);
  void remove(trace::ProcessId id, trace::Time now);  // once the catalog has what is known of its ending

  trace::Time next_poll() const { return next_poll_; }

  // While a snapshot `is_under_way`, the memory that it takes must not bring on the next one.
  Findings poll(trace::Time now, bool is_under_way);

  // The snapshot for a share could not be taken. If a passing spike had brought it on, it will come due again.
  void note_failed_snapshot(trace::ProcessId id);

  bool has_passed_all(trace::ProcessId id) const;  // of the thresholds

  // Why a share that the user gave could never be passed, or nothing.
  std::string missing_limit() const;

 private:
  struct Member {
    int pid = 0;
    std::string group;                           // a key of `groups_`
    uint64_t bytes = 0, anonymous_bytes = 0;     // resident, when it was last alive
    size_t sizes_passed = 0, shares_passed = 0;  // of the thresholds
    uint64_t blocks = 0, blocks_counted_at = 0;  // the latter in `anonymous_bytes`
    uint64_t early_snapshot_at = 0;              // what its group used then
    size_t share_ordered = 0;                    // the one that the last snapshot was for
    bool has_failed = false;                     // that snapshot
  };
  struct Group {
    process::MemoryGroup files;
    size_t members = 0;
    trace::ProcessId largest = trace::kNoProcess;
    uint64_t bytes_of_members = 0;
    uint64_t used = 0;                            // at the last poll
    trace::ProcessId marked = trace::kNoProcess;  // the one whose `memory_near_limit` is set

    std::optional<uint64_t> kills;
    uint64_t kills_on_machine = 0;
    uint64_t unexplained_kills = 0;
    trace::Time kills_counted_at = 0, last_kill_at = 0;
  };

  void join_group(Member& member, int tid, trace::Time now);
  void leave_group(const Member& member);
  void count_kills(Group& group, trace::Time now);
  void poll_member(trace::ProcessId id, Member& member, trace::Time now, Findings& findings);
  void poll_group(Group& group, trace::Time now, bool is_under_way, Findings& findings);
  bool mark_nearness(Group& group, const process::MemoryUse& use, trace::Time now);
  uint64_t bytes_for_snapshot(Member& member, const process::MemoryUse& use);
  void judge_shares(Group& group, const process::MemoryUse& use, uint64_t coming, trace::Time now, Findings& findings);
  void poll_again_before(uint64_t more_bytes, trace::Time now);

  trace::Catalog& catalog_;
  const Thresholds thresholds_;
  const std::function<uint64_t(int, uint64_t)> count_blocks_;
  std::optional<process::MemoryGroup> own_group_;
  std::map<trace::ProcessId, Member> members_;
  std::map<std::string, Group> groups_;  // by the text of a member's cgroup file
  trace::Time last_poll_ = 0, next_poll_ = UINT64_MAX;
  bool has_seen_limit_ = false;
};

}  // namespace heapscope::record
