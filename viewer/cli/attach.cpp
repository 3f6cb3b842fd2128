#include "record/attach/attach.h"

#include <cstdio>

#include "cli/recording_options.h"
#include "output/closing_lines.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

int run_attach(const Arguments& arguments) {
  record::Options options = recording_options(arguments);
  options.snapshot_at_detach = !arguments.has("--no-snapshot") && options.snapshot_at_exit;
  std::optional<std::chrono::nanoseconds> duration;
  if (const auto typed = arguments.duration("--for")) duration.emplace(std::min<uint64_t>(*typed, INT64_MAX));
  const record::Outcome outcome = record::record_running(process_id(arguments), options, duration);
  if (!outcome.failure.empty()) throw Error("{}", outcome.failure);
  std::fputs(output::closing_lines(outcome.trace).c_str(), stderr);
  return kSuccess;
}

}  // namespace

Command attach_command() {
  return {.name = "attach",
          .summary = "Trace a running process, then leave it running",
          .example = "heapscope attach 4242 --for 30s",
          .options = with_recording_options(
              {{.name = "PID", .help = "The process", .required = true},
               {.name = "--for", .value = "TIME", .help = "Stop after this long (default: at Ctrl-C)"},
               {.name = "--no-snapshot", .help = "Do not pause the process for a snapshot at the end"}}),
          .run = run_attach};
}

}  // namespace heapscope::cli
