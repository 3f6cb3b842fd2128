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
  const std::vector<size_t> snapshots = snapshots_for_holders(arguments, reader);
  if (snapshots.empty()) throw Error("{}", analysis::why_no_verdict(reader, chosen_pid(arguments, reader.catalog())));
  const size_t snapshot = snapshots.front();

  const analysis::Calls calls(reader.catalog());
  const std::vector<analysis::Population> census = analysis::take_census(reader, calls, snapshot);
  const size_t limit = row_limit(arguments, 10);
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_trace_facts(json.begin_object(), reader);
    output::write_census(json, reader, calls, snapshot, census, limit);
    json.end_object().finish();
  } else {
    print(output::census_text(reader, calls, snapshot, census, limit));
  }
  return kSuccess;
}

}  // namespace

Command objects_command() {
  return {.name = "objects",
          .summary = "List the types in a snapshot, with their sizes, retained sizes, waste and holders",
          .example = "heapscope objects app.heapscope",
          .options = trace_options({snapshot_option("the largest")}),
          .run = run_objects};
}

}  // namespace heapscope::cli
