#include "analysis/graph/owner_growth.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace heapscope::analysis {
namespace {

// For each process, its snapshots that end a generation.
std::vector<std::vector<size_t>> snapshots_by_process(const trace::Reader& reader, std::optional<int> pid,
                                                      bool at_exit_too) {
  std::vector<std::vector<size_t>> found(reader.catalog().processes.size());
  for (size_t index = 0; index < reader.snapshots().size(); index++) {
    const trace::SnapshotInfo& info = reader.snapshots()[index];
    if (info.cause == trace::SnapshotCause::kPeak || info.cause == trace::SnapshotCause::kNearLimit) continue;
    if (ends_process(info.cause) && !at_exit_too) continue;
    if (!pid || reader.catalog().processes[info.process].pid == *pid) found[info.process].push_back(index);
  }
  return found;
}

// An owner that had another name in the earlier generation is known by the stack that allocated most of its growth.
void keep_those_that_grew_again(std::vector<SteadyOwner>& steady, const std::vector<OwnerGrowth>& owners) {
  absl::flat_hash_map<std::string_view, const OwnerGrowth*> by_name;
  for (const SteadyOwner& owner : steady) by_name[owner.growth.name] = nullptr;
  absl::flat_hash_map<trace::StackId, const OwnerGrowth*> by_stack;
  for (const OwnerGrowth& owner : owners) {
    if (owner.net_bytes <= 0) continue;
    if (const auto same = by_name.find(owner.name); same != by_name.end()) {
      same->second = &owner;
    } else if (owner.stack != 0) {
      by_stack.try_emplace(owner.stack, &owner);
    }
  }
  std::vector<SteadyOwner> kept;
  for (const SteadyOwner& owner : steady) {
    const OwnerGrowth* more = by_name[owner.growth.name];
    if (more == nullptr) more = std::exchange(by_stack[owner.growth.stack], nullptr);
    if (more == nullptr) continue;
    SteadyOwner& sum = kept.emplace_back(owner);
    sum.growth.net_bytes += more->net_bytes;
    sum.growth.net_blocks += more->net_blocks;
    sum.growth.net_entries += more->net_entries;
    sum.generations++;
  }
  steady = std::move(kept);
}

}  // namespace

std::vector<SnapshotGrowth> growth_between_snapshots(const trace::Reader& reader, std::optional<int> pid) {
  std::vector<SnapshotGrowth> found;
  for (const std::vector<size_t>& snapshots : snapshots_by_process(reader, pid, true)) {
    if (snapshots.empty()) continue;
    const trace::SnapshotInfo& first = reader.snapshots()[snapshots.front()];
    const trace::Table<trace::Process>& processes = reader.catalog().processes;
    if (ends_process(first.cause) && processes[first.process].pid != pid.value_or(processes[0].pid)) continue;
    std::optional<MemoryGraph> before;
    std::optional<size_t> before_index;
    for (const size_t index : snapshots) {
      MemoryGraph after(reader.catalog(), reader.load_snapshot(index));
      found.push_back({before_index, index, growth_by_owner(before ? &*before : nullptr, after)});
      before = std::move(after);
      before_index = index;
    }
  }
  std::sort(found.begin(), found.end(),
            [](const SnapshotGrowth& a, const SnapshotGrowth& b) { return a.after < b.after; });
  return found;
}

std::vector<GenerationOwners> owners_by_generation(const trace::Reader& reader,
                                                   const std::vector<Generation>& generations, std::optional<int> pid) {
  // Marks with no event between them have the same index, and only their times tell them apart.
  const auto ended_by = [&](size_t snapshot) {
    const trace::SnapshotInfo& info = reader.snapshots()[snapshot];
    size_t found = generations.size() - 1;
    if (ends_process(info.cause)) return found;
    const auto ends_earlier = [&](const Generation& one) { return one.to.event_index < info.event_index; };
    for (size_t index =
             std::partition_point(generations.begin(), generations.end(), ends_earlier) - generations.begin();
         index + 1 < generations.size() && generations[index].to.event_index == info.event_index; index++) {
      const Generation& generation = generations[index];
      if (found == generations.size() - 1 || (generation.name == info.name && generation.to.time <= info.time))
        found = index;
    }
    return found;
  };
  std::vector<GenerationOwners> found(generations.size());
  for (SnapshotGrowth& growth : growth_between_snapshots(reader, pid)) {
    const size_t index = ended_by(growth.after);
    GenerationOwners& generation = found[index];
    generation.known = true;
    if (const size_t first = growth.before ? ended_by(*growth.before) + 1 : 0; first < index) generation.since = first;
    std::move(growth.owners.begin(), growth.owners.end(), std::back_inserter(generation.owners));
    sort_by_net_bytes(generation.owners);
  }
  return found;
}

std::vector<SteadyOwner> steady_owners(const trace::Reader& reader, std::optional<int> pid) {
  constexpr size_t kMostGenerations = 8;
  std::vector<SteadyOwner> found;
  for (const std::vector<size_t>& snapshots : snapshots_by_process(reader, pid, false)) {
    if (snapshots.size() < 2) continue;
    std::vector<SteadyOwner> steady;
    MemoryGraph after(reader.catalog(), reader.load_snapshot(snapshots.back()));
    for (size_t back = 1; back < snapshots.size() && back <= kMostGenerations && (back == 1 || !steady.empty());
         back++) {
      MemoryGraph before(reader.catalog(), reader.load_snapshot(snapshots[snapshots.size() - 1 - back]));
      std::vector<OwnerGrowth> owners = growth_by_owner(&before, after);
      if (back > 1) {
        keep_those_that_grew_again(steady, owners);
      } else {
        for (OwnerGrowth& owner : owners) {
          if (owner.net_bytes > 0) steady.push_back({std::move(owner), after.snapshot().info.process, 1});
        }
      }
      after = std::move(before);
    }
    found.insert(found.end(), steady.begin(), steady.end());
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const SteadyOwner& a, const SteadyOwner& b) { return a.growth.net_bytes > b.growth.net_bytes; });
  constexpr int64_t kLeastBytes = 1000, kSmallestShare = 1000;  // one part in so many of the largest growth
  const int64_t least = std::max(kLeastBytes, found.empty() ? 0 : found.front().growth.net_bytes / kSmallestShare);
  std::erase_if(found, [&](const SteadyOwner& owner) { return owner.growth.net_bytes < least; });
  return found;
}

}  // namespace heapscope::analysis
