#include <absl/strings/numbers.h>

#include <cstdio>
#include <filesystem>

#include "cli/recording_options.h"
#include "output/inspection.h"
#include "record/inspect/inspect_core.h"
#include "record/inspect/inspect_process.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

constexpr char kPidOrCore[] = "PID_OR_CORE";

record::Schedule schedule_of(const Arguments& arguments) {
  const auto duration_of = [&](std::string_view name) -> std::optional<std::chrono::nanoseconds> {
    const std::optional<uint64_t> typed = arguments.duration(name);
    if (!typed) return std::nullopt;
    return std::chrono::nanoseconds(std::min<uint64_t>(*typed, INT64_MAX));
  };
  record::Schedule schedule = {duration_of("--every"), duration_of("--for"), only_thresholds(arguments)};
  if (schedule.duration && !schedule.interval && schedule.thresholds.empty())
    throw Error("--for needs --every or --snapshot, as in --every 10s --for 5m");
  if (schedule.interval && schedule.interval->count() == 0) throw Error("--every takes an interval such as 10s");
  return schedule;
}

record::Outcome inspect_subject(const Arguments& arguments) {
  const record::Schedule schedule = schedule_of(arguments);
  record::Options options = output_options(arguments);
  if (arguments.has("--debug"))
    options.debug_files = std::make_shared<symbols::DebugCollection>(arguments.all("--debug"));
  const std::string subject = arguments.text(kPidOrCore);
  if (int pid = 0; absl::SimpleAtoi(subject, &pid) && pid > 0) {
    if (arguments.has("--root")) throw Error("--root is for a core; a running process shows its own files");
    return record::inspect_process(pid, options, schedule);
  }
  if (access(subject.c_str(), F_OK) != 0)
    throw Error("'{}' is not a process id, nor a core file: {}", subject, errno_text());
  if (schedule.interval || !schedule.thresholds.empty())
    throw Error("{} is for a running process; a core has one moment", schedule.interval ? "--every" : "--snapshot");
  if (std::error_code missing; std::filesystem::equivalent(subject, options.output, missing))
    throw Error("the trace would replace the core, {}", subject);
  return record::inspect_core(subject, arguments.text("--root"), options);
}

int run_inspect(const Arguments& arguments) {
  const record::Outcome outcome = inspect_subject(arguments);
  if (!outcome.failure.empty()) throw Error("{}", outcome.failure);
  print(output::inspection_text(trace::Reader(outcome.trace)));
  return kSuccess;
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .summary = "Show what holds the memory of an untraced process or a core file, and its leaks",
          .example =
              "heapscope inspect 4242\n"
              "heapscope inspect 4242 --every 10s --for 5m\n"
              "heapscope inspect 4242 --snapshot 90%\n"
              "heapscope inspect core.4242 --debug build/app",
          .options = with_output_options(
              {{.name = kPidOrCore,
                .help = "The process, or its core file, plain or compressed with zstd",
                .required = true},
               {.name = "--every", .value = "TIME", .help = "Take a snapshot at this interval"},
               {.name = "--snapshot",
                .value = "WHEN",
                .help = "Wait until it grows past a resident size (2GB) or a share of its memory limit (90%)",
                .repeatable = true},
               {.name = "--for", .value = "TIME", .help = "With --every or --snapshot, watch it for this long"},
               {.name = "--debug",
                .value = "PATH",
                .help = "A debug file, an unstripped binary or a folder of them; build ids have to match",
                .repeatable = true},
               {.name = "--root",
                .value = "DIR",
                .help = "For a core, the folder that has the files of its machine or container"}}),
          .run = run_inspect};
}

}  // namespace heapscope::cli
