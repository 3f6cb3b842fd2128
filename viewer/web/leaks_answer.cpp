#include <fmt/core.h>

#include "analysis/events/allocations.h"
#include "support/units.h"
#include "web/answer.h"
#include "web/snapshot_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kMostLeakGroups = 1000;
constexpr size_t kMostLostParts = 12;

// A closure's captures are declared where the closure is.
void write_declaration(Answer& answer, const analysis::Link& link) {
  const trace::Field* field = first_field(answer.calls.catalog(), link);
  if (field != nullptr && !field->file.empty()) return answer.position("declared", field->file, field->line);
  const trace::Type& type = answer.calls.catalog().types[link.from_type];
  answer.position("declared", type.file, type.line);
}

void write_example(Answer& answer, const analysis::Example& example) {
  answer.key("example").begin_object().field("snapshot", example.snapshot).field("node", example.node).end_object();
}

void write_lost_keys(Answer& answer, const analysis::LostGroup& group) {
  answer.category(category_key(answer.calls, group.type, group.stack));
  answer.stack(group.stack);
  answer.field("structures", group.structures).field("unreleased", group.unreleased);
  answer.amount("held", group.held);
  answer.objects("parts", first_rows(group.parts, kMostLostParts), [&](const analysis::LostPart& part) {
    answer.category(category_key(answer.calls, part.type, part.stack));
    answer.stack(part.stack);
    answer.amount("blocks", part.blocks);
  });
  answer.column("unpairedRetains", first_rows(group.unpaired_retains, kMostLostParts),
                [&](trace::StackId stack) { return answer.stacks.add(stack); });
  write_example(answer, group.example);
}

std::vector<std::string> leak_notes(const analysis::TraceLeaks& leaks, const std::string& refusal) {
  std::vector<std::string> notes;
  if (!refusal.empty() && leaks.leaked().count > 0) notes.push_back(fmt::format("There may be more: {}.", refusal));
  if (!leaks.unjudged.empty() && refusal.empty()) {
    notes.push_back(counted(leaks.unjudged.size(), "process has", "processes have") +
                    " no snapshot and could not be judged.");
  }
  if (std::max(leaks.cycles.size(), leaks.lost.size()) > kMostLeakGroups) {
    notes.push_back(fmt::format("Only the {} largest leaks of each kind are listed.", format_count(kMostLeakGroups)));
  }
  if (leaks.inherited.count > 0)
    notes.push_back(format_size(leaks.inherited.bytes) + " inherited through fork is not counted.");
  if (leaks.runtime_owned.count > 0)
    notes.push_back(format_size(leaks.runtime_owned.bytes) + " that a runtime owns is not counted.");
  return notes;
}

}  // namespace

void write_cycle_keys(Answer& answer, const analysis::CycleGroup& cycle) {
  answer.links("links", cycle.links);
  answer.field("length", cycle.length).field("likely", cycle.likely).field("weaken", cycle.weaken);
  answer.text("advice", cycle.advice);
  write_declaration(answer, cycle.links[cycle.weaken]);
}

std::string leaks_answer(const analysis::Calls& calls, const analysis::TraceLeaks& leaks, const std::string& refusal) {
  Answer answer(calls);
  answer.text("refusal", leaks.leaked().count == 0 ? refusal : "");
  answer.objects("cycles", first_rows(leaks.cycles, kMostLeakGroups), [&](const analysis::CycleGroup& group) {
    write_cycle_keys(answer, group);
    answer.field("count", group.count);
    answer.amount("held", group.held);
    answer.stack(group.stack);
    write_example(answer, group.example);
  });
  answer.objects("lost", first_rows(leaks.lost, kMostLeakGroups),
                 [&](const auto& group) { write_lost_keys(answer, group); });
  answer.objects("weaklyHeld", first_rows(leaks.weakly_held, kMostLeakGroups),
                 [&](const analysis::WeaklyHeldGroup& group) {
                   answer.type_name("name", calls.catalog().types[group.type].name);
                   answer.amount("held", group.held);
                   answer.key("holder").begin_object();
                   answer.link_keys(group.holder);
                   answer.end_object();
                   write_example(answer, group.example);
                 });
  answer.amount("leaked", leaks.leaked());
  answer.amount("suppressed", leaks.suppressed);
  answer.amount("reachable", leaks.reachable);
  answer.lines("notes", leak_notes(leaks, refusal));
  return answer.close();
}

}  // namespace heapscope::web
