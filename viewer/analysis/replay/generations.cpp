#include "analysis/replay/generations.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "trace/model/block_facts.h"

namespace heapscope::analysis {
namespace {

// Sums the turnover of one generation at a time. Resetting it touches only the entries that were used.
class TurnoverTally {
 public:
  explicit TurnoverTally(size_t ids) : slot_of_(ids) {}

  Turnover& of(uint32_t id) {
    if (slot_of_[id] == 0) {
      entries_.push_back({.id = id});
      slot_of_[id] = entries_.size();
    }
    return entries_[slot_of_[id] - 1];
  }

  std::vector<Turnover> take(size_t limit) {
    for (const Turnover& entry : entries_) slot_of_[entry.id] = 0;
    const auto kept = entries_.begin() + std::min(limit, entries_.size());
    std::partial_sort(entries_.begin(), kept, entries_.end(), [](const Turnover& a, const Turnover& b) {
      return std::tuple(b.net_bytes(), b.born.bytes, a.id) < std::tuple(a.net_bytes(), a.born.bytes, b.id);
    });
    std::vector<Turnover> taken(entries_.begin(), kept);
    entries_.clear();
    return taken;
  }

 private:
  std::vector<uint32_t> slot_of_;
  std::vector<Turnover> entries_;
};

std::vector<Generation> empty_generations(const trace::Reader& reader, const Scope& scope) {
  std::vector<Generation> found;
  absl::flat_hash_map<std::pair<trace::ProcessId, uint64_t>, std::vector<size_t>> marks_at;
  for (const trace::Mark& mark : reader.catalog().marks) {
    if (!scope.has(mark.process)) continue;
    marks_at[{mark.process, mark.event_index}].push_back(found.size());
    found.push_back({.name = mark.name, .to = {mark.time, mark.event_index}});
  }
  for (const trace::SnapshotInfo& snapshot : reader.snapshots()) {
    const bool divides = ends_generation(snapshot.cause);
    if (!(divides || reader.catalog().settings.has_no_events) || !scope.has(snapshot.process)) continue;
    const std::vector<size_t>& marks = marks_at[{snapshot.process, snapshot.event_index}];
    if (marks.empty()) found.push_back({.name = snapshot.name, .to = {snapshot.time, snapshot.event_index}});
    // A snapshot's own mark is made during its pause, and the snapshot's time is that of the pause's start.
    const auto own = std::ranges::find_if(
        marks, [&](size_t mark) { return found[mark].name == snapshot.name && found[mark].to.time >= snapshot.time; });
    if (own != marks.end()) found[*own].to.time = snapshot.time;
  }
  std::erase_if(found, [&](const Generation& generation) { return !can_divide_at(reader, generation.to); });
  std::stable_sort(found.begin(), found.end(),
                   [](const Generation& a, const Generation& b) { return a.to.event_index < b.to.event_index; });
  found.push_back({.name = "end", .to = {reader.duration(), reader.totals().events}, .ends_at_mark = false});
  for (size_t index = 0; index < found.size(); ++index) found[index].from = index == 0 ? kStart : found[index - 1].to;
  return found;
}

// A block that was born and freed between two snapshots is not seen, but that changes no net figure.
void compare_snapshots(const trace::Reader& reader, size_t limit, std::vector<Generation>& found) {
  TurnoverTally types(reader.catalog().types.size());
  std::vector<trace::Block> before;
  for (size_t index = 0; index < reader.snapshots().size() && index + 1 < found.size(); ++index) {
    Generation& generation = found[index];
    const auto book = [&](const trace::Block& block, Amount Turnover::*side) {
      generation.total.*side += {1, block.size};
      types.of(block.type).*side += {1, block.size};
    };
    std::vector<trace::Block> after = std::move(reader.load_snapshot(index).blocks);
    auto old = before.begin();
    for (const trace::Block& block : after) {
      for (; old != before.end() && old->address < block.address; ++old) book(*old, &Turnover::freed);
      if (old != before.end() && may_be_same(*old, block)) {
        ++old;
      } else {
        book(block, &Turnover::born);
      }
    }
    for (; old != before.end(); ++old) book(*old, &Turnover::freed);
    generation.by_type = types.take(limit);
    before = std::move(after);
  }
}

}  // namespace

std::vector<Generation> generations(const trace::Reader& reader, const Scope& scope, size_t limit) {
  const trace::Catalog& catalog = reader.catalog();
  std::vector<Generation> found = empty_generations(reader, scope);
  if (catalog.settings.has_no_events) {
    compare_snapshots(reader, limit, found);
    return found;
  }
  TurnoverTally types(catalog.types.size()), stacks(catalog.stacks.size());
  auto current = found.begin();
  const auto close_generation = [&] {
    current->by_type = types.take(limit);
    current->by_stack = stacks.take(limit);
    ++current;
  };
  const auto add_slice = [&](const FoldedSlice& slice) {
    while (current->ends_at_mark && slice.end.event_index > current->to.event_index) close_generation();
    for (const auto& [origin, allocated, freed, left] : slice.changes) {
      if (!scope.has(origin) || allocated.count + freed.count == 0) continue;
      for (Turnover* turnover : {&current->total, &types.of(origin.type), &stacks.of(origin.stack)}) {
        turnover->born += allocated;
        turnover->freed += freed;
      }
    }
  };
  const auto add_batch = [&](const Batch& batch) {
    uint64_t index = batch.first_index;
    for (const trace::Event& event : batch.events) {
      while (current->ends_at_mark && index >= current->to.event_index) close_generation();
      ++index;
      if (!scope.has(event) || !event.allocates_or_frees()) continue;
      const Amount amount = weigh(catalog.settings.sample_bytes, event.size, event.block);
      for (Turnover* turnover : {&current->total, &types.of(event.type), &stacks.of(event.stack)}) {
        (event.kind == trace::EventKind::kAllocate ? turnover->born : turnover->freed) += amount;
      }
    }
  };
  replay(reader, {}, add_batch, {.folded = add_slice});
  close_generation();
  return found;
}

}  // namespace heapscope::analysis
