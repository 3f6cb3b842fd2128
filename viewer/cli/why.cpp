#include "output/why.h"

#include <algorithm>

#include "analysis/graph/leaks.h"
#include "analysis/graph/subjects.h"
#include "cli/snapshot_options.h"
#include "cli/trace_options.h"
#include "output/trace_facts.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::cli {
namespace {

constexpr const char* kSubject = "TYPE|ADDRESS";

int run_why(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  analysis::require_every_block(reader, "finding what keeps a block alive");
  const std::vector<size_t> snapshots = chosen_snapshots(arguments, reader);
  if (snapshots.empty()) throw Error("{}", analysis::why_no_verdict(reader, chosen_pid(arguments, reader.catalog())));

  const std::string text = arguments.text(kSubject);
  const std::vector<bool> types = analysis::types_named(reader.catalog(), text);
  const std::optional<analysis::Subjects> subjects = analysis::find_subjects(reader, snapshots, types, text);
  if (!subjects && !text.empty() && std::find(types.begin(), types.end(), true) == types.end()) {
    if (text.starts_with("0x")) throw Error("no snapshot has a block at {}", text);
    throw Error("the trace has no type '{}', nor a variable of that name that holds a block{}", text,
                analysis::type_suggestion(reader.catalog(), text));
  }

  const size_t limit = row_limit(arguments, text.empty() ? 15 : 5);
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_trace_facts(json.begin_object(), reader);
    if (subjects) {
      output::write_why(json, reader, *subjects, limit);
    } else {
      json.field("count", 0).key("objects").begin_array().end_array();
    }
    json.end_object().finish();
  } else if (subjects) {
    print(output::why_text(reader, *subjects, limit) + output::size_notice(reader));
  } else {
    print(fmt::format("No {} was alive in a snapshot. 'heapscope record --snapshot peak' takes one near the peak.\n",
                      text.empty() ? "block" : printable(text)));
  }
  return kSuccess;
}

}  // namespace

Command why_command() {
  return {.name = "why",
          .summary = "Show what keeps an object alive, and what it keeps alive",
          .example =
              "heapscope why app.heapscope Session\n"
              "heapscope why app.heapscope 0x55d0c8a3e2a0\n"
              "heapscope why app.heapscope --snapshot peak",
          .options = trace_options(
              {{.name = kSubject, .help = "A type, a block's address or a global variable; without it, all roots"},
               snapshot_option()}),
          .run = run_why};
}

}  // namespace heapscope::cli
