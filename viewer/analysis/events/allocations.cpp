#include "analysis/events/allocations.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace heapscope::analysis {
namespace {

// Sums one grouping.
class GroupTally {
 public:
  GroupTally(const trace::Reader& reader, const Calls& calls, const Scope& scope, GroupBy by)
      : calls_(calls), scope_(scope), by_(by), sample_bytes_(reader.catalog().settings.sample_bytes) {
    const trace::Catalog& catalog = reader.catalog();
    constexpr size_t kCommonKeys = 1 << 16;
    slot_of_hint_.resize(
        by == GroupBy::kType || by == GroupBy::kSize || by == GroupBy::kThread ? kCommonKeys : catalog.stacks.size());
    for (trace::ProcessId process = 0; process < catalog.processes.size(); ++process) {
      if (reader.totals(process).allocations > reader.totals(busiest_).allocations) busiest_ = process;
    }
  }

  void add(const Batch& batch) {
    switch (by_) {
      case GroupBy::kStack:
      case GroupBy::kFunction:
      case GroupBy::kModule:
        return add(batch, [](const trace::Event& event) { return event.stack; });
      case GroupBy::kType:
        return add(batch, [](const trace::Event& event) { return event.type; });
      case GroupBy::kSize:
        return add(batch, [](const trace::Event& event) { return event.size; });
      case GroupBy::kThread:
        return add(batch, [](const trace::Event& event) { return event.thread; });
      case GroupBy::kCategory:
        return add(batch, [](const trace::Event& event) { return event.type == 0 ? event.stack : UINT64_MAX; });
    }
  }

  // A group's peak is seen only at the ends of the slices.
  void add(const FoldedSlice& slice) {
    std::vector<uint32_t> changed;
    for (const FoldedChange& change : slice.changes) {
      const trace::Event& origin = change.origin;
      if (!scope_.has(origin) || origin.block < slice.first_block) continue;
      const uint32_t slot =
          changed.emplace_back(by_ == GroupBy::kStack ? hinted_slot(origin, origin.stack) : find_slot(origin));
      groups_[slot].allocated += change.allocated;
      groups_[slot].live += change.live();
      groups_[slot].persistent += change.left;
      if (origin.process != busiest_) live_of_process_[origin.process][slot] += change.live();
    }
    for (const uint32_t slot : changed) count(groups_[slot], trace::EventKind::kAllocate, {});
  }

  std::vector<Group> take() {
    groups_.erase(groups_.begin());
    for (Group& group : groups_) group.persistent += group.live;
    return std::move(groups_);
  }

 private:
  // Blocks with the same hint are in the same group, if the hint is an index of `slot_of_hint_`.
  template <typename Hint>
  [[gnu::flatten]] void add(const Batch& batch, const Hint& hint_of) {
    const bool has_shortcut = sample_bytes_ == 0 && !scope_.thread && scope_.has(busiest_);
    const trace::ProcessId usual = has_shortcut ? busiest_ : trace::kNoProcess;
    const trace::BlockNumber first_block = batch.first_block;
    const std::span<const uint32_t> slots = slot_of_hint_;
    for (const trace::Event& event : batch.events) {
      const uint64_t hint = hint_of(event);
      const uint32_t slot = hint < slots.size() ? slots[hint] : 0;
      if (slot != 0 && event.allocates_or_frees() && event.process == usual && event.block >= first_block) [[likely]] {
        count(groups_[slot], event.kind, {1, event.size});
      } else {
        add_unusual(event, hint, first_block);
      }
    }
  }

  static Amount count(Group& group, trace::EventKind kind, Amount amount) {
    if (kind == trace::EventKind::kFree) {
      group.live -= amount;
      return Amount{} - amount;
    }
    const Amount live = group.live + amount;
    group.allocated += amount;
    group.live = live;
    group.peak_count = std::max(group.peak_count, live.count);
    group.peak_bytes = std::max(group.peak_bytes, live.bytes);
    return amount;
  }

  [[gnu::noinline]] void add_unusual(const trace::Event& event, uint64_t hint, trace::BlockNumber first_block) {
    if (event.kind == trace::EventKind::kCount || !scope_.has(event)) return;
    if (event.kind == trace::EventKind::kProcessEnd) return end_process(event.process);
    if (event.block < first_block) return;
    const uint32_t slot = hinted_slot(event, hint);
    const Amount change = count(groups_[slot], event.kind, weigh(sample_bytes_, event.size, event.block));
    if (event.process != busiest_) live_of_process_[event.process][slot] += change;
  }

  uint32_t hinted_slot(const trace::Event& event, uint64_t hint) {
    uint32_t unhinted = 0;
    uint32_t& slot = hint < slot_of_hint_.size() ? slot_of_hint_[hint] : unhinted;
    if (slot == 0) slot = find_slot(event);
    return slot;
  }

  uint32_t find_slot(const trace::Event& event) {
    const uint64_t key = group_key(calls_, by_, event);
    const uint32_t slot =
        by_ == GroupBy::kStack ? groups_.size() : slot_of_key_.try_emplace(key, groups_.size()).first->second;
    if (slot == groups_.size()) groups_.push_back({.key = key, .stack = event.stack, .type = event.type});
    return slot;
  }

  void end_process(trace::ProcessId process) {
    const auto outlive = [](Group& group, Amount amount) {
      group.live -= amount;
      group.persistent += amount;
    };
    if (process != busiest_) {
      for (const auto& [slot, amount] : live_of_process_[process]) outlive(groups_[slot], amount);
      live_of_process_.erase(process);
      return;
    }
    for (Group& group : groups_) outlive(group, group.live);
    for (const auto& [other, slots] : live_of_process_) {
      for (const auto& [slot, amount] : slots) outlive(groups_[slot], Amount{} - amount);
    }
  }

  const Calls& calls_;
  const Scope& scope_;
  GroupBy by_;
  uint64_t sample_bytes_;
  // Slot 0 stands for none. Until the end, `persistent` has only what ended processes left.
  std::vector<Group> groups_ = std::vector<Group>(1);
  std::vector<uint32_t> slot_of_hint_;
  absl::flat_hash_map<uint64_t, uint32_t> slot_of_key_;

  // The live blocks of each process, which go when it ends. The busiest process needs no table, since its share is the
  // rest.
  trace::ProcessId busiest_ = 0;
  absl::flat_hash_map<trace::ProcessId, absl::flat_hash_map<uint32_t, Amount>> live_of_process_;
};

std::pair<uint64_t, uint64_t> standing(const Group& group, Order order) {
  switch (order) {
    case Order::kBytes:
      return {group.allocated.bytes, group.allocated.count};
    case Order::kCount:
      return {group.allocated.count, group.allocated.bytes};
    case Order::kPersistent:
      return {group.persistent.bytes, group.persistent.count};
    case Order::kTransient:
      return {group.transient().count, group.transient().bytes};
    case Order::kLive:
      return {group.live.bytes, group.live.count};
    case Order::kPeak:
      return {group.peak_bytes, group.peak_count};
  }
  return {};
}

}  // namespace

uint64_t group_key(const Calls& calls, GroupBy by, const trace::Event& event) {
  switch (by) {
    case GroupBy::kStack:
      return event.stack;
    case GroupBy::kFunction:
      return calls.responsible(event.stack).function;
    case GroupBy::kType:
      return event.type;
    case GroupBy::kSize:
      return event.size;
    case GroupBy::kThread:
      return event.thread;
    case GroupBy::kModule:
      return calls.responsible(event.stack).module;
    case GroupBy::kCategory:
      return category_key(calls, event.type, event.stack);
  }
  return 0;
}

std::string group_name(const Calls& calls, GroupBy by, uint64_t key) {
  const trace::Catalog& catalog = calls.catalog();
  const auto id = static_cast<uint32_t>(key);
  switch (by) {
    case GroupBy::kStack:
      return calls.function_name(calls.responsible(id).function);
    case GroupBy::kFunction:
      return calls.function_name(id);
    case GroupBy::kType:
      return id == 0 ? kUnknownTypeName : catalog.types[id].name;
    case GroupBy::kSize:
      return key == kFoldedSize ? "(folded; sizes not kept)" : std::to_string(key);
    case GroupBy::kThread: {
      const trace::Thread& thread = catalog.threads[id];
      if (thread.merged != 0) return fmt::format("({} earlier threads)", thread.merged);
      return thread.name.empty() ? fmt::format("thread {}", thread.tid)
                                 : fmt::format("thread {} ({})", thread.tid, thread.name);
    }
    case GroupBy::kModule:
      return id == 0 ? "(no module)" : catalog.modules[id].path;
    case GroupBy::kCategory:
      return key >= kFunctionCategory ? calls.function_name(id) : catalog.types[id].name;
  }
  return {};
}

std::vector<std::vector<Group>> group_allocations(const trace::Reader& reader, const Calls& calls, const Scope& scope,
                                                  const std::vector<GroupBy>& groupings) {
  std::vector<GroupTally> tallies;
  tallies.reserve(groupings.size());
  for (const GroupBy by : groupings) tallies.emplace_back(reader, calls, scope, by);
  const auto add = [&](const auto& part) {
    if (!part.in_range) return;
    for (GroupTally& tally : tallies) tally.add(part);
  };
  replay(reader, scope, add, {.folded = add});
  std::vector<std::vector<Group>> groups;
  groups.reserve(tallies.size());
  for (GroupTally& tally : tallies) groups.push_back(tally.take());
  return groups;
}

std::vector<Group> group_allocations(const trace::Reader& reader, const Calls& calls, const Scope& scope, GroupBy by) {
  return std::move(group_allocations(reader, calls, scope, std::vector{by})[0]);
}

void rank(std::vector<Group>& groups, Order order, size_t limit) {
  const auto precedes = [order](const Group& a, const Group& b) {
    return std::tuple(standing(b, order), b.allocated.bytes, a.key) <
           std::tuple(standing(a, order), a.allocated.bytes, b.key);
  };
  if (limit < groups.size()) {
    std::nth_element(groups.begin(), groups.begin() + limit, groups.end(), precedes);
    groups.resize(limit);
  }
  std::sort(groups.begin(), groups.end(), precedes);
}

Group sum(const std::vector<Group>& groups) {
  Group total;
  for (const Group& group : groups) {
    total.allocated += group.allocated;
    total.persistent += group.persistent;
    total.live += group.live;
  }
  return total;
}

}  // namespace heapscope::analysis
