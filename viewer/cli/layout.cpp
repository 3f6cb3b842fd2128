#include "output/layout.h"

#include "cli/snapshot_options.h"
#include "cli/trace_options.h"

namespace heapscope::cli {
namespace {

int run_layout(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  const std::vector<analysis::Layout> layouts =
      analysis::find_layouts(reader, snapshots_for_holders(arguments, reader), arguments.text("TYPE"));
  const size_t limit = row_limit(arguments, 60);
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_layouts(json, reader, layouts, limit);
  } else {
    for (const analysis::Layout& layout : layouts) {
      print((&layout == layouts.data() ? "" : "\nAnother type has the same name.\n\n") +
            output::layout_text(reader, layout, limit));
    }
  }
  return kSuccess;
}

}  // namespace

Command layout_command() {
  return {.name = "layout",
          .summary = "Show a type's fields, padding and sizes",
          .example = "heapscope layout app.heapscope Session",
          .options = trace_options(
              {{.name = "TYPE", .help = "A type, with or without its namespace or module", .required = true},
               snapshot_option("the largest")}),
          .run = run_layout};
}

}  // namespace heapscope::cli
