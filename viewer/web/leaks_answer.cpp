#include <fmt/core.h>

#include "output/leaks.h"
#include "support/units.h"
#include "web/answer.h"
#include "web/snapshot_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kMostLeakGroups = 1000;
constexpr size_t kMostLostParts = 12;

std::vector<std::string> leak_notes(const analysis::TraceLeaks& leaks, const std::string& refusal) {
  std::vector<std::string> notes;
  if (!refusal.empty() && leaks.leaked().count > 0) notes.push_back(fmt::format("There may be more: {}.", refusal));
  if (!leaks.unjudged.empty() && refusal.empty()) {
    notes.push_back(counted(leaks.unjudged.size(), "process has", "processes have") +
                    " no snapshot and could not be judged.");
  }
  if (std::max({leaks.cycles.size(), leaks.lost.size(), leaks.overdue.size()}) > kMostLeakGroups) {
    notes.push_back(fmt::format("Only the {} largest leaks of each kind are listed.", format_count(kMostLeakGroups)));
  }
  if (leaks.inherited.count > 0)
    notes.push_back(format_size(leaks.inherited.bytes) + " inherited through fork is not counted.");
  if (leaks.runtime_owned.count > 0)
    notes.push_back(format_size(leaks.runtime_owned.bytes) + " that a runtime owns is not counted.");
  if (leaks.garbage.count > 0)
    notes.push_back(format_size(leaks.garbage.bytes) + " that a collector has yet to free is not counted.");
  if (leaks.ignored.count > 0)
    notes.push_back(format_size(leaks.ignored.bytes) +
                    " that the program tells LeakSanitizer to ignore is not counted.");
  for (const analysis::KnownGroup& group : leaks.known)
    notes.push_back(fmt::format("{} is known to be harmless: {}.", format_size(group.held.bytes), group.reason));
  return notes;
}

std::vector<std::string> distinguishing_calls_of_lost(const analysis::Calls& calls, const analysis::Leaks& leaks) {
  std::vector<std::pair<std::string, trace::StackId>> rows;
  for (const analysis::LostGroup& lost : first_rows(leaks.lost, kMostLeakGroups))
    rows.emplace_back(fmt::format("{} {}", lost.type, output::site_text(calls, lost.stack)), lost.stack);
  return output::distinguishing_calls(calls, rows);
}

}  // namespace

std::string leaks_answer(const analysis::Calls& calls, const analysis::TraceLeaks& leaks, const std::string& refusal) {
  Answer answer(calls);
  answer.text("refusal", leaks.leaked().count == 0 ? refusal : "");
  output::write_findings(answer.results, leaks, kMostLeakGroups, kMostLostParts);
  answer.lines("through", distinguishing_calls_of_lost(calls, leaks));
  output::write_amount(answer, "suppressed", leaks.suppressed);
  answer.lines("notes", leak_notes(leaks, refusal));
  return answer.close();
}

}  // namespace heapscope::web
