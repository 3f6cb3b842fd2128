#include <cstdio>

#include "cli/recording_options.h"
#include "output/inspection.h"
#include "record/inspect/inspect_process.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

record::Schedule schedule_of(const Arguments& arguments) {
  const auto duration_of = [&](std::string_view name) -> std::optional<std::chrono::nanoseconds> {
    const std::optional<uint64_t> typed = arguments.duration(name);
    if (!typed) return std::nullopt;
    return std::chrono::nanoseconds(std::min<uint64_t>(*typed, INT64_MAX));
  };
  const record::Schedule schedule = {duration_of("--every"), duration_of("--for")};
  if (schedule.duration && !schedule.interval) throw Error("--for needs --every, as in --every 10s --for 5m");
  if (schedule.interval && schedule.interval->count() == 0) throw Error("--every takes an interval such as 10s");
  return schedule;
}

int run_inspect(const Arguments& arguments) {
  const record::Outcome outcome =
      record::inspect_process(process_id(arguments), recording_options(arguments), schedule_of(arguments));
  if (!outcome.failure.empty()) throw Error("{}", outcome.failure);
  print(output::inspection_text(trace::Reader(outcome.trace)));
  return kSuccess;
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .summary = "Show what holds the memory of a process that was never traced, and its leaks",
          .example =
              "heapscope inspect 4242\n"
              "heapscope inspect 4242 --every 10s --for 5m",
          .options = with_output_options(
              {{.name = "PID", .help = "The process", .required = true},
               {.name = "--every", .value = "TIME", .help = "Take a snapshot at this interval"},
               {.name = "--for", .value = "TIME", .help = "With --every, stop after this long (default: at Ctrl-C)"}}),
          .run = run_inspect};
}

}  // namespace heapscope::cli
