#include <fmt/core.h>

#include "cli/recording_options.h"
#include "record/control/client.h"
#include "support/text.h"

namespace heapscope::cli {
namespace {

int ask_for(record::RequestKind kind, const Arguments& arguments) {
  const record::Answer answer = record::ask_recorder(process_id(arguments), kind, arguments.text("NAME"));
  print(fmt::format("Added the {} \"{}\" to {}\n", kind == record::RequestKind::kMark ? "mark" : "snapshot",
                    printable(answer.name), printable(answer.trace)));
  return kSuccess;
}

std::vector<Option> request_options() {
  return {{.name = "PID", .help = "A process that is being traced, or its recorder", .required = true},
          {.name = "NAME", .help = "What to call the generation that ends here"}};
}

}  // namespace

Command mark_command() {
  return {.name = "mark",
          .summary = "End a generation in a traced process",
          .example = "heapscope mark 4242 warm",
          .options = request_options(),
          .run = [](const Arguments& arguments) { return ask_for(record::RequestKind::kMark, arguments); }};
}

Command snapshot_command() {
  return {.name = "snapshot",
          .summary = "End a generation in a traced process, and save its memory graph",
          .example = "heapscope snapshot 4242 after-load",
          .options = request_options(),
          .run = [](const Arguments& arguments) { return ask_for(record::RequestKind::kSnapshot, arguments); }};
}

}  // namespace heapscope::cli
