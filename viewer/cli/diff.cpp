#include "output/diff.h"

#include "analysis/replay/event_need.h"
#include "cli/trace_options.h"
#include "support/output_file.h"
#include "web/report.h"

namespace heapscope::cli {
namespace {

int run_diff(const Arguments& arguments) {
  const size_t limit = row_limit(arguments, 8);
  const trace::Reader before = open_trace(arguments, "OLD");
  const trace::Reader after = open_trace(arguments, "NEW");
  if (arguments.has("--output")) {
    for (const trace::Reader* reader : {&before, &after}) analysis::require_events(*reader, "a flame graph");
    OutputFile page = open_output(arguments.text("--output"), {before.path(), after.path()});
    page.write(web::comparison_page(before, after));
    page.commit();
    return kSuccess;
  }
  const analysis::Diff diff = analysis::diff(before, after, analysis::DiffTree::kWithout);
  const bool estimated = before.catalog().settings.sample_bytes != 0 || after.catalog().settings.sample_bytes != 0;
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    json.begin_object().field("complete", before.incomplete_reason().empty() && after.incomplete_reason().empty());
    json.field("of_snapshots", diff.is_of_snapshots);
    output::write_diff(json.field("estimated", estimated), diff, limit);
    json.end_object().finish();
  } else {
    if (estimated) print("The figures of a sampled trace are estimates, so small changes may be noise.\n\n");
    print(output::diff_text(diff, limit));
  }
  return kSuccess;
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .summary = "Show what changed between two runs, by function and by type",
          .example =
              "heapscope diff before.heapscope after.heapscope\nheapscope diff before.heapscope after.heapscope -o "
              "diff.html",
          .options = {{.name = "OLD", .help = "The trace to compare with", .required = true},
                      {.name = "NEW", .help = "The later trace; it may be of another build", .required = true},
                      {.name = "-o,--output",
                       .value = "OUT.html",
                       .help = "Write a page with a differential flame graph instead"},
                      json_option(),
                      process_option(),
                      wrapper_option(),
                      top_option()},
          .run = run_diff};
}

}  // namespace heapscope::cli
