#include "analysis/events/refcounts.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "analysis/stacks/alike_stacks.h"

namespace heapscope::analysis {
namespace {

Step step_of(const trace::Event& event) {
  if (event.kind == trace::EventKind::kAllocate) return Step::kAllocate;
  if (event.kind == trace::EventKind::kFree) return Step::kFree;
  return event.change > 0 ? Step::kRetain : event.change < 0 ? Step::kRelease : Step::kAutorelease;
}

// The count before the call: the header's if it is known, else the running one.
int64_t count_before(const trace::Event& event, int64_t running) { return event.count != 0 ? event.count : running; }

void append_entry(History& history, const trace::Event& event) {
  HistoryEntry entry{.step = step_of(event), .time = event.time, .thread = event.thread, .stack = event.stack};
  const int64_t running = history.entries.empty() ? 0 : history.entries.back().count;
  if (entry.step == Step::kAllocate) {
    history.size = event.size;
    entry.count = entry.change = 1;
  } else if (entry.step == Step::kFree) {
    history.freed = true;
    entry.stack = 0;
    entry.unseen = -running;
  } else {
    entry.change = event.change;
    entry.unseen = count_before(event, running) - running;
    entry.count = count_before(event, running) + event.change;
  }
  entry.unpaired = std::abs(int64_t{entry.change});
  history.type = event.type;
  history.entries.push_back(entry);
}

template <typename Sequence>
size_t shared_prefix(const Sequence& a, const Sequence& b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

// Pairs the releases of histories with their retains.
class Pairing {
 public:
  explicit Pairing(const Calls& calls) : calls_(calls) {}

  void pair(std::vector<HistoryEntry>& entries) {
    open_.clear();
    size_t last_release = 0;
    for (size_t index = 0; index < entries.size(); ++index) {
      if (entries[index].change < 0) last_release = index;
    }
    for (size_t index = 0; index < entries.size(); ++index) {
      HistoryEntry& entry = entries[index];
      if (entry.change > 0) open_.push_back(index);
      while (entry.change < 0 && entry.unpaired > 0 && !open_.empty()) {
        const auto best = best_partner(entries, entry, index == last_release);
        HistoryEntry& retain = entries[*best];
        const uint32_t units = std::min(retain.unpaired, entry.unpaired);
        retain.unpaired -= units;
        entry.unpaired -= units;
        retain.partner = index;
        entry.partner = *best;
        if (retain.unpaired == 0) open_.erase(best);
      }
    }
  }

 private:
  // How similar two stacks are: first how far they run through the same functions, then how long the common prefix of
  // the two callers' names is, as for cache_add and cache_drop.
  using Likeness = std::pair<size_t, size_t>;

  Likeness likeness(trace::StackId a, trace::StackId b) {
    const auto [known, is_new] = likeness_.try_emplace(std::pair(a, b));
    if (!is_new) return known->second;
    const auto path = [&](trace::StackId stack) {
      std::vector<FunctionId> functions;
      for (const Call* call : calls_.of_stack(stack)) functions.push_back(call->function);
      std::reverse(functions.begin(), functions.end());
      return functions;
    };
    const auto caller = [&](trace::StackId stack) { return calls_.function_name(calls_.responsible(stack).function); };
    constexpr size_t kShortestWord = 3;
    const size_t letters = shared_prefix(caller(a), caller(b));
    return known->second = {shared_prefix(path(a), path(b)), letters >= kShortestWord ? letters : 0};
  }

  // Among equals the latest retain wins, but the last release of all more likely gives up the first reference.
  std::vector<size_t>::iterator best_partner(const std::vector<HistoryEntry>& entries, const HistoryEntry& release,
                                             bool is_last) {
    constexpr size_t kCandidates = 64;
    const auto score = [&](size_t index) { return likeness(entries[index].stack, release.stack); };
    auto best = open_.end() - 1;
    for (auto other = best; other != open_.end() - std::min(open_.size(), kCandidates);) {
      --other;
      if (score(*other) > score(*best)) best = other;
    }
    if (!is_last || open_.front() != 0) return best;
    // A function that has an object made for it, and stores a second reference, then releases the first.
    const auto caller = [&](const HistoryEntry& entry) { return calls_.responsible(entry.stack).function; };
    const bool is_handed_over = score(0).first >= score(*best).first && caller(entries[*best]) == caller(release);
    return is_handed_over || score(0) >= score(*best) ? open_.begin() : best;
  }

  const Calls& calls_;
  std::vector<size_t> open_;  // the retains that no release has answered yet
  absl::flat_hash_map<std::pair<trace::StackId, trace::StackId>, Likeness> likeness_;
};

}  // namespace

CountRanking rank_counts(const trace::Reader& reader, const Scope& scope, const std::vector<bool>& types) {
  absl::flat_hash_map<std::pair<trace::TypeId, trace::StackId>, CountSite> sites;
  absl::flat_hash_map<trace::BlockNumber, Survivor> alive;
  AlikeStacks stacks(reader.catalog());
  CountRanking ranking;
  replay(reader, scope, [&](const Batch& batch) {
    for (const trace::Event& event : batch.events) {
      if (event.kind == trace::EventKind::kFree) alive.erase(event.block);
      if (event.kind != trace::EventKind::kCount || !scope.has(event) || (!types.empty() && !types[event.type]))
        continue;
      if (!ranking.first_counted) ranking.first_counted = event.block;
      // For an object from the folded past, only the count in its header says how many references it had.
      if (event.block >= reader.kept_from().next_block || event.count != 0) {
        Survivor& object = alive[event.block];
        object = {event.block, event.type, count_before(event, object.count) + event.change};
      }
      if (!batch.in_range) continue;
      const trace::StackId stack = stacks.first_like(event.stack);
      CountSite& site = sites.try_emplace(std::pair(event.type, stack), CountSite{event.type, stack}).first->second;
      (event.change > 0 ? site.retains : site.releases) += std::abs(int64_t{event.change});
      site.autoreleases += event.change == 0;
    }
  });

  for (const auto& [key, site] : sites) ranking.sites.push_back(site);
  std::sort(ranking.sites.begin(), ranking.sites.end(), [](const CountSite& a, const CountSite& b) {
    return std::tuple(b.retains + b.releases, a.stack, a.type) < std::tuple(a.retains + a.releases, b.stack, b.type);
  });
  for (const auto& [block, object] : alive) {
    if (object.count > 0) ranking.survivors.push_back(object);
  }
  std::sort(ranking.survivors.begin(), ranking.survivors.end(),
            [](const Survivor& a, const Survivor& b) { return a.block < b.block; });
  return ranking;
}

std::vector<History> histories(const trace::Reader& reader, const Calls& calls,
                               const std::vector<trace::BlockNumber>& blocks, const Moment& until) {
  absl::flat_hash_map<trace::BlockNumber, History> wanted;
  for (const trace::BlockNumber block : blocks) wanted[block].block = block;
  replay(reader, {.to = until}, [&](const Batch& batch) {
    for (const trace::Event& event : batch.events) {
      const auto history = event.block < reader.kept_from().next_block ? wanted.end() : wanted.find(event.block);
      if (history != wanted.end() && event.kind != trace::EventKind::kProcessEnd) append_entry(history->second, event);
    }
  });
  Pairing pairing(calls);
  for (auto& [block, history] : wanted) pairing.pair(history.entries);
  std::vector<History> found;
  found.reserve(blocks.size());
  for (const trace::BlockNumber block : blocks) found.push_back(wanted[block]);
  return found;
}

}  // namespace heapscope::analysis
