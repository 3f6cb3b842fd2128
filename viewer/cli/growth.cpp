#include "output/growth.h"

#include "cli/trace_options.h"

namespace heapscope::cli {
namespace {

int run_growth(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  output::GrowthReport report{.reader = reader, .limit = row_limit(arguments, 3)};
  report.generations = analysis::generations(reader, {chosen_processes(arguments, reader)}, report.limit);
  report.owners = analysis::owners_by_generation(reader, report.generations, chosen_pid(arguments, reader.catalog()));
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_growth(json, report);
  } else {
    print(output::growth_text(report));
  }
  return kSuccess;
}

}  // namespace

Command growth_command() {
  return {.name = "growth",
          .summary = "Show what grew in each generation, and who owns it",
          .example =
              "heapscope record -o app.heapscope --snapshot 10s -- ./app\n"
              "heapscope growth app.heapscope",
          .options = trace_options(),
          .run = run_growth};
}

}  // namespace heapscope::cli
