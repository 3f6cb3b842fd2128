#include <fmt/core.h>

#include <algorithm>

#include "analysis/events/allocations.h"
#include "analysis/replay/generations.h"
#include "analysis/graph/owner_growth.h"
#include "support/units.h"
#include "web/answer.h"
#include "web/snapshot_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kMostGenerations = 500;
constexpr size_t kGrowthRows = 4000;  // of each kind, for all generations together
constexpr size_t kFewestGrowthRows = 8;
constexpr size_t kMostGrowthRows = 300;

void write_turnover_keys(Answer& answer, const analysis::Turnover& turnover) {
  answer.amount("born", turnover.born);
  answer.amount("freed", turnover.freed);
}

void write_owner_keys(Answer& answer, const analysis::OwnerGrowth& owner) {
  answer.text("name", owner.name);
  answer.type_name("type", answer.calls.catalog().types[owner.type].name);
  answer.links("path", owner.path);
  answer.field("netBytes", owner.net_bytes).field("netEntries", owner.net_entries);
  answer.stack(owner.stack);
}

void write_generation_keys(Answer& answer, const analysis::Generation& generation) {
  answer.text("name", generation.name);
  answer.field("from", generation.from.time).field("to", generation.to.time);
  write_turnover_keys(answer, generation.total);
  answer.objects("types", generation.by_type, [&](const analysis::Turnover& turnover) {
    answer.type_name("name", group_name(answer.calls, analysis::GroupBy::kType, turnover.id));
    write_turnover_keys(answer, turnover);
  });
  answer.objects("stacks", generation.by_stack, [&](const analysis::Turnover& turnover) {
    answer.stack(turnover.id);
    write_turnover_keys(answer, turnover);
  });
}

}  // namespace

std::string growth_answer(const trace::Reader& reader, const analysis::Calls& calls, std::optional<int> pid) {
  analysis::Scope scope;
  for (const trace::Process& process : reader.catalog().processes)
    scope.processes.push_back(pid.value_or(process.pid) == process.pid);
  const size_t marks = reader.catalog().marks.size() +
                       std::count_if(reader.snapshots().begin(), reader.snapshots().end(), [](auto& info) {
                         return info.cause != trace::SnapshotCause::kExit && info.cause != trace::SnapshotCause::kPeak;
                       });
  const size_t limit = std::clamp(kGrowthRows / (marks + 1), kFewestGrowthRows, kMostGrowthRows);
  std::vector<analysis::Generation> generations;
  std::vector<analysis::GenerationOwners> owners;
  if (marks > 0) {
    generations = analysis::generations(reader, scope, limit);
    owners = analysis::owners_by_generation(reader, generations, pid);
  }

  Answer answer(calls);
  const size_t first = generations.size() - std::min(generations.size(), kMostGenerations);
  answer.key("generations").begin_array();
  for (size_t index = first; index < generations.size(); ++index) {
    answer.begin_object();
    write_generation_keys(answer, generations[index]);
    if (owners[index].known) {
      answer.objects("owners", first_rows(owners[index].owners, limit),
                     [&](const auto& owner) { write_owner_keys(answer, owner); });
    }
    if (owners[index].since) answer.text("ownersSince", generations[*owners[index].since].name);
    answer.end_object();
  }
  answer.end_array();
  const std::vector<analysis::SteadyOwner> steady = analysis::steady_owners(reader, pid);
  answer.objects("steady", first_rows(steady, kFewestGrowthRows), [&](const analysis::SteadyOwner& owner) {
    write_owner_keys(answer, owner.growth);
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
