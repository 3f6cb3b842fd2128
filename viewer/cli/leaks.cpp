#include "output/leaks.h"

#include <algorithm>

#include "analysis/policy/triage.h"
#include "cli/snapshot_options.h"
#include "cli/suppression_options.h"
#include "cli/trace_options.h"
#include "output/suppressions.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

int run_leaks(const Arguments& arguments) {
  const trace::Reader reader = read_trace(arguments);
  analysis::Suppressions suppressions = load_suppressions(arguments);
  const std::optional<int> pid = chosen_pid(arguments, reader.catalog());
  const std::vector<size_t> snapshots = chosen_snapshots(arguments, reader);
  const std::string obstacle = analysis::why_no_verdict(reader, pid);
  // The snapshots of a trace that is still being written, or was cut short, are whole. Their leaks are shown, but
  // their absence is no pass. Nor is it at a crash.
  const bool can_show =
      !snapshots.empty() && (!reader.incomplete_reason().empty() ||
                             reader.snapshots()[snapshots.front()].cause == trace::SnapshotCause::kCrash);
  if (!obstacle.empty() && !can_show) throw Error("{}", obstacle);

  analysis::TestFinder tests(reader);
  analysis::TraceLeaks leaks = arguments.has("--snapshot")
                                   ? analysis::find_leaks_in(reader, {snapshots.front()}, nullptr, &tests)
                                   : analysis::find_leaks(reader, pid, nullptr, &tests);
  const analysis::Calls calls(reader.catalog());
  analysis::triage(calls, suppressions, leaks);
  const size_t limit = row_limit(arguments, 5);
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_leaks(json.begin_object(), reader, leaks, limit);
    output::write_suppressions(json, suppressions);
    json.end_object().finish();
  } else {
    const size_t depth = std::max<size_t>(arguments.count("--depth").value_or(4), 1);
    print(output::leaks_text(reader, calls, leaks, limit, depth) + output::suppressions_text(suppressions));
  }
  if (!obstacle.empty()) {
    std::fflush(stdout);
    throw Error("{}", obstacle);
  }
  return leaks.leaked().count > 0 ? kFindings : kSuccess;
}

}  // namespace

Command leaks_command() {
  return {.name = "leaks",
          .summary = "Show retain cycles and lost blocks",
          .example =
              "heapscope leaks app.heapscope\n"
              "heapscope leaks app.heapscope --suppressions known.supp --top 20",
          .options = trace_options({suppressions_option(),
                                    include_known_option(),
                                    snapshot_option(),
                                    {.name = "--depth", .value = "N", .help = "Lines of each stack in text (4)"}}),
          .run = run_leaks};
}

}  // namespace heapscope::cli
