#include <algorithm>

#include "analysis/graph/leaks.h"
#include "cli/snapshot_options.h"
#include "cli/trace_options.h"
#include "output/census.h"
#include "output/trace_facts.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

int run_objects(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  analysis::require_every_block(reader, "counting objects");
  const std::vector<size_t> snapshots = chosen_snapshots(arguments, reader);
  if (snapshots.empty()) throw Error("{}", analysis::why_no_verdict(reader, chosen_pid(arguments, reader.catalog())));
  const auto peak = std::find_if(snapshots.begin(), snapshots.end(), [&](size_t index) {
    return reader.snapshots()[index].cause == trace::SnapshotCause::kPeak;
  });
  const size_t snapshot = peak != snapshots.end() ? *peak : snapshots.front();

  const std::vector<analysis::Population> census = analysis::take_census(reader, snapshot);
  const size_t limit = row_limit(arguments, 10);
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_trace_facts(json.begin_object(), reader);
    output::write_census(json, reader, snapshot, census, limit);
    json.end_object().finish();
  } else {
    print(output::census_text(reader, snapshot, census, limit));
  }
  return kSuccess;
}

}  // namespace

Command objects_command() {
  Option snapshot = snapshot_option();
  snapshot.help = "Use this snapshot instead of the peak's or the last: its name, or its number from 1";
  return {.name = "objects",
          .summary = "List the types in a snapshot, with their sizes, waste and holders",
          .example = "heapscope objects app.heapscope",
          .options = trace_options({snapshot}),
          .run = run_objects};
}

}  // namespace heapscope::cli
