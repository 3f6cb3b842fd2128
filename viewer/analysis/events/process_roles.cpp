#include "analysis/events/process_roles.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "support/numbering.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

using StackCounts = absl::flat_hash_map<trace::StackId, uint64_t>;

// A fork that went on to exec only served to start another program.
bool is_lasting_fork(const trace::Catalog& catalog, const trace::Process& process) {
  return process.parent != trace::kNoProcess && catalog.processes[process.parent].pid != process.pid &&
         catalog.processes[process.parent].program == process.program &&
         process.ending != trace::Ending::kReplacedByExec;
}

// By process, the stacks of its first allocations, up to a limit.
std::vector<StackCounts> count_stacks(const trace::Reader& reader, std::vector<uint64_t> room) {
  constexpr uint64_t kMostEvents = 40'000'000;
  uint64_t wanted = 0;
  for (const uint64_t count : room) wanted += count;
  std::vector<StackCounts> counts(room.size());
  if (wanted == 0) return counts;
  reader.replay([&](std::span<const trace::Event> events, uint64_t first_index) {
    for (const trace::Event& event : events) {
      if (event.kind != trace::EventKind::kAllocate || room[event.process] == 0) continue;
      --room[event.process];
      --wanted;
      ++counts[event.process][event.stack];
    }
    return wanted > 0 && first_index - reader.kept_from().event_index < kMostEvents;
  });
  return counts;
}

// Tells the code of a process's forks from its own.
class ForkedCode {
 public:
  ForkedCode(const Calls& calls, const StackCounts& of_parent) : calls_(calls) {
    absl::flat_hash_set<trace::StackId> seen{0};
    for (const auto& [innermost, count] : of_parent) {
      for (trace::StackId stack = innermost; seen.insert(stack).second; stack = calls.catalog().stacks[stack].caller) {
        for (const Call& call : calls.of_frame(calls.catalog().stacks[stack].frame)) parents_.insert(call.function);
      }
    }
  }

  // The distinguishing function of each fork. All forks may start in one function that spawns children, and diverge
  // soon after it.
  std::vector<FunctionId> functions_of(const std::vector<const StackCounts*>& forks) {
    constexpr size_t kLongestCommonStart = 3;
    std::vector<FunctionId> common, outermost;
    while (common.size() <= kLongestCommonStart) {
      std::vector<FunctionId> next;
      next.reserve(forks.size());
      for (const StackCounts* fork : forks) next.push_back(busiest_after(common, *fork));
      if (common.empty()) outermost = next;
      const FunctionId any = std::ranges::max(next);
      if (any == 0) break;
      if (std::ranges::any_of(next, [&](FunctionId function) { return function != 0 && function != any; })) {
        for (size_t fork = 0; fork < forks.size(); ++fork) next[fork] = next[fork] != 0 ? next[fork] : outermost[fork];
        return next;
      }
      common.push_back(any);
    }
    return outermost;
  }

 private:
  // The function that most of the fork's allocations go through right after these; 0 if there is none.
  FunctionId busiest_after(const std::vector<FunctionId>& start, const StackCounts& fork) {
    absl::flat_hash_map<FunctionId, uint64_t> counts;
    std::pair<uint64_t, FunctionId> best;
    for (const auto& [stack, count] : fork) {
      const std::vector<FunctionId>& own = own_functions(stack);
      if (own.size() > start.size() && std::equal(start.begin(), start.end(), own.begin()))
        best = std::max(best, {counts[own[start.size()]] += count, own[start.size()]});
    }
    return best.second;
  }

  // The stack's functions that have a name and are neither the parent's nor a runtime's, outermost first.
  const std::vector<FunctionId>& own_functions(trace::StackId stack) {
    const auto [known, is_new] = own_functions_.try_emplace(stack);
    if (!is_new) return known->second;
    for (const Call* call : calls_.of_stack(stack)) {
      if (call->location.function != 0 && call->origin != CodeOwner::kRuntime && !parents_.contains(call->function))
        known->second.push_back(call->function);
    }
    std::ranges::reverse(known->second);
    return known->second;
  }

  const Calls& calls_;
  absl::flat_hash_set<FunctionId> parents_;
  absl::flat_hash_map<trace::StackId, std::vector<FunctionId>> own_functions_;
};

// By process.
std::vector<FunctionId> functions_of_forks(const trace::Reader& reader, const Calls& calls, const Scope& scope) {
  constexpr uint64_t kEnoughOfFork = 20'000, kEnoughOfParent = 1'000'000;
  const trace::Catalog& catalog = reader.catalog();
  absl::flat_hash_map<trace::ProcessId, std::vector<trace::ProcessId>> forks;  // by parent
  std::vector<uint64_t> room(catalog.processes.size());
  const auto make_room = [&](trace::ProcessId id, uint64_t enough) {
    room[id] = std::max(room[id], std::min(enough, reader.totals(id).allocations));
  };
  for (trace::ProcessId id = 0; id < room.size(); ++id) {
    if (!scope.has(id) || !is_lasting_fork(catalog, catalog.processes[id])) continue;
    forks[catalog.processes[id].parent].push_back(id);
    make_room(id, kEnoughOfFork);
    make_room(catalog.processes[id].parent, kEnoughOfParent);
  }
  const std::vector<StackCounts> counts = count_stacks(reader, std::move(room));
  std::vector<FunctionId> functions(counts.size());
  for (const auto& [parent, children] : forks) {
    std::vector<const StackCounts*> of_children;
    for (const trace::ProcessId child : children) of_children.push_back(&counts[child]);
    const std::vector<FunctionId> found = ForkedCode(calls, counts[parent]).functions_of(of_children);
    for (size_t index = 0; index < children.size(); ++index) functions[children[index]] = found[index];
  }
  return functions;
}

}  // namespace

std::vector<Role> find_roles(const trace::Reader& reader, const Calls& calls, const Scope& scope) {
  const std::vector<FunctionId> functions = functions_of_forks(reader, calls, scope);
  std::vector<trace::ProcessId> ids;
  for (trace::ProcessId id = 0; id < functions.size(); ++id) {
    if (scope.has(id)) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(), [&](trace::ProcessId id) { return reader.totals(id).peak_bytes; });
  Numbering<std::pair<std::string_view, FunctionId>> known;
  std::vector<Role> roles;
  for (const trace::ProcessId id : ids) {
    const std::string_view program = base_name(reader.catalog().processes[id].program);
    const auto [index, is_new] = known.insert({program, functions[id]});
    if (is_new) roles.push_back({std::string(program), functions[id]});
    roles[index].processes.push_back(id);
  }
  return roles;
}

}  // namespace heapscope::analysis
