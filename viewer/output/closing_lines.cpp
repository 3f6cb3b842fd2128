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
namespace {

std::string leaks_line(const trace::Reader& reader, const analysis::QuickLeaks& leaks) {
  const bool has_leaks = leaks.found->leaked().count != 0;
  std::string found = "leaked " + leaks_phrase(*leaks.found);
  const std::string gaps = printable(gaps_phrase(reader, leaks.gaps));
  if (!gaps.empty()) return has_leaks ? found + ", and perhaps more: " + gaps : "leaks are unknown: " + gaps;
  if (has_leaks) return found;
  if (!leaks.found->known.empty()) return "no leaks but some that are known to be harmless";
  return reader.catalog().processes.front().attached && !reader.catalog().processes.front().is_walked
             ? "nothing that was allocated since the attach has leaked"
             : "no leaks";
}

}  // namespace

std::string closing_lines(const std::string& path) {
  std::string text;
  const auto say = [&](const std::string& line) { text += "heapscope: " + line + "\n"; };
  try {
    const trace::Reader reader(path);
    const bool is_sampled = reader.catalog().settings.sample_bytes != 0;
    const analysis::RangeTotals totals = analysis::totals(reader);
    say(fmt::format("{}peak {}; allocated {}", is_sampled ? "estimated " : "", format_size(totals.peak_bytes),
                    amount_text(totals.allocated)));

    if (const trace::Process& main = reader.catalog().processes[analysis::main_process(reader.catalog())];
        main.ending == trace::Ending::kSignalled) {
      say(fmt::format("{} was {}", process_label(main), ending_phrase(reader, main)));
    }

    constexpr size_t kMostNotes = 2;
    const analysis::QuickLeaks leaks = analysis::quick_leaks(reader, totals, std::nullopt);
    const std::string verdict = leaks.found ? leaks_line(reader, leaks) : printable(leaks.no_verdict);
    std::vector<std::string> spots = blind_spots(reader, {});
    std::erase_if(spots, [&](const std::string& spot) {  // what the verdict says too
      const size_t reason = spot.find("not traced: ");
      return reason != std::string::npos && verdict.find(spot.substr(reason)) != std::string::npos;
    });
    for (const std::string& spot : first_rows(spots, kMostNotes)) say(spot);
    if (spots.size() > kMostNotes) say(counted(spots.size() - kMostNotes, "more note") + " in the summary");

    const bool has_leaks = leaks.found && leaks.found->leaked().count != 0;
    if (leaks.found) {
      say(verdict);
    } else if (!is_sampled && (reader.incomplete_reason().empty() || reader.is_live())) {
      say(verdict.empty() ? "the trace is large, so it has not been searched for leaks yet" : verdict);
    }
    say("next: " + command_line(has_leaks || (!leaks.found && leaks.no_verdict.empty()) ? "leaks" : "summary", reader));
  } catch (const std::exception& error) {
    say(printable(error.what()));
  }
  return text;
}

}  // namespace heapscope::output
