#include "cli/recording_options.h"

#include <absl/strings/numbers.h>

#include "protocol/shared_memory.h"
#include "support/error.h"
#include "support/units.h"

namespace heapscope::cli {
namespace {

uint64_t snapshot_interval(const std::string& typed) {
  try {
    if (const uint64_t interval = parse_duration(typed)) return interval;
  } catch (const Error&) {
    // The message below names every form.
  }
  throw Error("--snapshot takes 'peak', 'exit' or an interval such as 10s, not '{}'", typed);
}

}  // namespace

std::vector<Option> with_output_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{.name = "-o,--output",
               .value = "FILE",
               .help = "The trace; %p is the process id (default: PROGRAM.PID.heapscope)"},
              {.name = "--force", .help = "Replace an existing trace"},
              {.name = "--arguments", .help = "Keep the programs' arguments as they are, with any secret in them"}});
  return own;
}

std::vector<Option> with_recording_options(std::vector<Option> own) {
  own = with_output_options(std::move(own));
  own.insert(own.end(), {{.name = "--refcounts",
                          .value = "GLOB",
                          .help = "Record the retains and releases of matching types",
                          .implicit = "*"},
                         {.name = "--snapshot",
                          .value = "WHEN",
                          .help = "Also save the memory graph near the peak (peak), at an interval (10s) or, with "
                                  "--sample, at the exit (exit)",
                          .repeatable = true},
                         {.name = "--sample",
                          .value = "BYTES",
                          .help = "Record about one block in every BYTES allocated, such as 512KiB"},
                         {.name = "--no-lsan", .help = "Disregard what the program tells LeakSanitizer to ignore"}});
  return own;
}

record::Options recording_options(const Arguments& arguments) {
  record::Options options = {.output = arguments.text("--output"),
                             .force = arguments.has("--force"),
                             .refcounts = arguments.text("--refcounts"),
                             .programs = arguments.all("--process"),
                             .keeps_arguments = arguments.has("--arguments"),
                             .waits_for_descendants = arguments.has("--wait"),
                             .disregards_lsan = arguments.has("--no-lsan")};
  if (constexpr size_t kRoom = sizeof(protocol::Options::refcounts); options.refcounts.size() >= kRoom)
    throw Error("the pattern of --refcounts is longer than {} bytes", kRoom - 1);
  for (const std::string& when : arguments.all("--snapshot")) {
    if (when == "peak") {
      options.snapshot_at_peak = true;
    } else if (when != "exit") {
      options.snapshot_interval = snapshot_interval(when);
    }
  }
  if (const std::optional<uint64_t> bytes = arguments.size("--sample")) {
    constexpr uint64_t kLargestSample = uint64_t{1} << 40;
    if (*bytes == 0 || *bytes > kLargestSample) throw Error("--sample takes a size from 1 byte to 1TiB");
    if (options.snapshot_at_peak || arguments.has("--refcounts")) {
      throw Error("{} needs every block, so it cannot be used with --sample",
                  options.snapshot_at_peak ? "--snapshot peak" : "--refcounts");
    }
    options.snapshot_at_exit = arguments.has("--snapshot");  // sampling is for those who want no pause
    options.sample_bytes = *bytes;
  }
  return options;
}

int process_id(const Arguments& arguments) {
  const std::string typed = arguments.text("PID");
  int pid = 0;
  if (!absl::SimpleAtoi(typed, &pid) || pid <= 0) throw Error("'{}' is not a process id", typed);
  return pid;
}

}  // namespace heapscope::cli
