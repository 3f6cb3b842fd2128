#include "output/summary.h"

#include "cli/trace_options.h"

namespace heapscope::cli {
namespace {

int run_summary(const Arguments& arguments) {
  const trace::Reader reader = read_trace(arguments);
  const analysis::Scope scope{.processes = chosen_processes(arguments, reader)};
  const size_t limit = row_limit(arguments, 3);
  const analysis::Calls calls(reader.catalog());
  const analysis::Summary summary =
      analysis::summarize(reader, calls, scope, chosen_pid(arguments, reader.catalog()), limit);
  const output::SummaryReport report{reader, calls, summary, limit, row_limit(arguments, 8)};
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_summary(json, report);
  } else {
    print(output::summary_text(report));
  }
  return kSuccess;
}

}  // namespace

Command summary_command() {
  return {.name = "summary",
          .summary = "Show what was traced, the totals, the peak and the main findings",
          .example = "heapscope summary app.heapscope",
          .options = trace_options(),
          .run = run_summary};
}

}  // namespace heapscope::cli
