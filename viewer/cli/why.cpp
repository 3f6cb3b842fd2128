#include "output/why.h"

#include <algorithm>

#include "analysis/graph/leaks.h"
#include "analysis/graph/subjects.h"
#include "cli/snapshot_options.h"
#include "cli/trace_options.h"
#include "output/holders.h"
#include "output/trace_facts.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::cli {
namespace {

constexpr const char* kSubject = "TYPE|FIELD|ADDRESS";

int show_holders(const Arguments& arguments, const trace::Reader& reader, size_t snapshot) {
  const analysis::Subjects roots = analysis::all_roots(reader, snapshot);
  const analysis::Calls calls(reader.catalog());
  if (!arguments.has("--json")) {
    const analysis::Ownership ownership = find_ownership(reader, roots.graph, snapshot);
    print(output::snapshot_heading(reader, snapshot) + output::size_notice(reader) + '\n' +
          output::holders_text({calls, roots.graph, ownership}, arguments.count("--top")));
    return kSuccess;
  }
  const analysis::Retention retention(reader, roots);
  output::JsonWriter json(stdout);
  output::write_trace_facts(json.begin_object(), reader);
  output::write_why(json, reader, roots, retention, row_limit(arguments));
  output::write_holders(json, {calls, roots.graph, retention}, row_limit(arguments));
  json.end_object().finish();
  return kSuccess;
}

int run_why(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  analysis::require_every_block(reader, "finding what keeps a block alive");
  const std::vector<size_t> snapshots = snapshots_for_holders(arguments, reader);
  if (snapshots.empty()) throw Error("{}", analysis::why_no_verdict(reader, chosen_pid(arguments, reader.catalog())));

  const std::string text = arguments.text(kSubject);
  if (text.empty()) return show_holders(arguments, reader, snapshots.front());
  const std::optional<analysis::Subjects> subjects = analysis::find_subjects(reader, snapshots, text);
  if (!subjects && std::ranges::count(analysis::types_named(reader.catalog(), text), true) == 0) {
    if (text.starts_with("0x")) throw Error("no snapshot has a block at {}", text);
    throw Error("the trace has no type '{}', nor a field or variable of that name that holds a block{}", text,
                analysis::type_suggestion(reader.catalog(), text));
  }

  const size_t limit = row_limit(arguments, 5);
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_trace_facts(json.begin_object(), reader);
    if (subjects) {
      output::write_why(json, reader, *subjects, analysis::Retention(reader, *subjects), limit);
    } else {
      json.field("count", 0).key("objects").begin_array().end_array();
    }
    json.end_object().finish();
  } else if (subjects) {
    print(output::why_text(reader, *subjects, limit) + output::size_notice(reader));
  } else {
    print(fmt::format("No {} was alive in a snapshot. 'heapscope record --snapshot peak' takes one near the peak.\n",
                      printable(text)));
  }
  return kSuccess;
}

}  // namespace

Command why_command() {
  return {.name = "why",
          .summary = "Show what holds the memory, or what keeps one object alive",
          .example =
              "heapscope why app.heapscope\n"
              "heapscope why app.heapscope Session\n"
              "heapscope why app.heapscope Server.sessions\n"
              "heapscope why app.heapscope 0x55d0c8a3e2a0 --snapshot last",
          .options = trace_options(
              {{.name = kSubject,
                .help = "A type, a field, a variable or a block's address; without it, the dominator tree"},
               snapshot_option("the largest")}),
          .run = run_why};
}

}  // namespace heapscope::cli
