#include <fmt/core.h>

#include <algorithm>

#include "analysis/graph/owner_growth.h"
#include "analysis/replay/generations.h"
#include "output/growth.h"
#include "support/units.h"
#include "web/answer.h"
#include "web/snapshot_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kMostGenerations = 500;
constexpr size_t kGrowthRows = 4000;  // of each kind, for all generations together
constexpr size_t kFewestGrowthRows = 8;
constexpr size_t kMostGrowthRows = 300;

}  // namespace

std::string growth_answer(const trace::Reader& reader, const analysis::Calls& calls, std::optional<int> pid) {
  analysis::Scope scope{.processes = reader.chosen_processes()};
  for (trace::ProcessId id = 0; pid && id < scope.processes.size(); ++id) {
    if (reader.catalog().processes[id].pid != *pid) scope.processes[id] = false;
  }
  const size_t marks = reader.catalog().marks.size() +
                       std::ranges::count_if(reader.snapshots(), trace::ends_generation, &trace::SnapshotInfo::cause);
  const size_t limit = std::clamp(kGrowthRows / (marks + 1), kFewestGrowthRows, kMostGrowthRows);
  output::GrowthReport report{.reader = reader, .limit = limit};
  if (marks > 0) {
    report.generations = analysis::generations(reader, scope, limit);
    report.owners = analysis::owners_by_generation(reader, report.generations, pid);
  }
  const std::vector<analysis::Generation>& generations = report.generations;

  Answer answer(calls);
  const size_t first = generations.size() - std::min(generations.size(), kMostGenerations);
  answer.key("generations").begin_array();
  for (size_t index = first; index < generations.size(); ++index) {
    answer.begin_object();
    output::write_generation_keys(answer.results, report, index);
    answer.field("from", generations[index].from.time).field("to", generations[index].to.time);
    answer.lines("through", output::distinguishing_calls_of(calls, generations[index]));
    answer.field("hasOwners", report.owners[index].known);
    answer.end_object();
  }
  answer.end_array();
  const std::vector<analysis::SteadyOwner> steady = analysis::steady_owners(reader, pid);
  answer.objects("steady", first_rows(steady, kFewestGrowthRows), [&](const analysis::SteadyOwner& owner) {
    output::write_owner_keys(answer.results, owner.growth);
    answer.field("generations", owner.generations);
  });
  std::vector<std::string> notes;
  if (std::any_of(generations.begin(), generations.end(),
                  [&](auto& generation) { return generation.by_stack.size() == limit; }))
    notes.push_back(
        fmt::format("Each list has at most the {} rows that grew most; `heapscope growth` has all.", limit));
  if (first > 0) notes.push_back(fmt::format("The first {} are left out.", counted(first, "generation")));
  answer.lines("notes", notes);
  return answer.close();
}

}  // namespace heapscope::web
