#include "output/closing_lines.h"

#include <fmt/core.h>

#include <exception>

#include "analysis/policy/summary.h"
#include "output/findings.h"
#include "output/processes.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {

std::string closing_lines(const std::string& path) {
  std::string text;
  const auto say = [&](const std::string& line) { text += "heapscope: " + line + "\n"; };
  try {
    const trace::Reader reader(path);
    const bool is_sampled = reader.catalog().settings.sample_bytes != 0;
    const analysis::RangeTotals totals = analysis::totals(reader);
    say(fmt::format("{}peak {}; allocated {}", is_sampled ? "estimated " : "", format_size(totals.peak_bytes),
                    amount_text(totals.allocated)));

    constexpr size_t kMostNotes = 2;
    const std::vector<std::string> spots = blind_spots(reader, {});
    for (const std::string& spot : first_rows(spots, kMostNotes)) say(spot);
    if (spots.size() > kMostNotes) say(counted(spots.size() - kMostNotes, "more note") + " in the summary");

    const analysis::QuickLeaks leaks = analysis::quick_leaks(reader, totals, std::nullopt);
    const bool has_leaks = leaks.found && leaks.found->leaked().count != 0;
    if (leaks.found) {
      const size_t unjudged = leaks.found->unjudged.size();
      say((has_leaks ? "leaked " + leaks_phrase(*leaks.found) : "no leaks") +
          (unjudged ? fmt::format("; {} not searched", counted(unjudged, "process", "processes")) : ""));
    } else if (!is_sampled && reader.incomplete_reason().empty()) {
      say(leaks.no_verdict.empty() ? "the trace is large, so it has not been searched for leaks yet"
                                   : printable(leaks.no_verdict));
    }
    say("next: " + command_line(has_leaks || (!leaks.found && leaks.no_verdict.empty()) ? "leaks" : "summary", reader));
  } catch (const std::exception& error) {
    say(printable(error.what()));
  }
  return text;
}

}  // namespace heapscope::output
