#include "cli/recording_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>

#include "protocol/shared_memory.h"
#include "support/error.h"
#include "support/units.h"
#include "trace/fold/bounded_file.h"

namespace heapscope::cli {
namespace {

// Returns false for what is neither a share nor a size. "10" and "10m" are intervals, and "10M" is a size.
bool add_threshold(const std::string& typed, record::Thresholds& thresholds) {
  if (typed.ends_with('%')) {
    const double share = parse_percent(typed);
    if (share <= 0 || share >= 1) throw Error("--snapshot takes a share between 0% and 100%, not '{}'", typed);
    thresholds.shares.push_back({typed, share});
    std::ranges::sort(thresholds.shares, {}, &record::Thresholds::Share::of_limit);
    return true;
  }
  if (typed.empty() || absl::ascii_isdigit(typed.back()) || typed.back() == 'm') return false;
  try {
    thresholds.sizes.push_back({typed, parse_size(typed)});
  } catch (const Error&) {
    return false;
  }
  std::ranges::sort(thresholds.sizes, {}, &record::Thresholds::Size::bytes);
  return true;
}

uint64_t snapshot_interval(const std::string& typed) {
  try {
    if (const uint64_t interval = parse_duration(typed)) return interval;
  } catch (const Error&) {
    // The message below names every form.
  }
  throw Error(
      "--snapshot takes 'peak', 'exit', an interval such as 10s, a size such as 2GB or a share such as 90%, not '{}'",
      typed);
}

}  // namespace

std::vector<Option> with_output_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{.name = "-o,--output",
               .value = "FILE",
               .help = "The trace; %p is the process id (default: PROGRAM.PID.heapscope)"},
              {.name = "--force", .help = "Replace an existing trace"},
              {.name = "--keep",
               .value = "SIZE",
               .help = "The most disk that the trace takes; old events are then summed up (default: 4GB, or half of "
                       "the free space)"},
              {.name = "--arguments", .help = "Keep the programs' arguments as they are, with any secret in them"}});
  return own;
}

std::vector<Option> with_recording_options(std::vector<Option> own) {
  own = with_output_options(std::move(own));
  own.insert(own.end(),
             {{.name = "--refcounts",
               .value = "GLOB",
               .help = "Record the retains and releases of matching types",
               .implicit = "*"},
              {.name = "--snapshot",
               .value = "WHEN",
               .help = "Also save the memory graph near the peak (peak), at an interval (10s), past a resident "
                       "size (2GB) or a share of the memory limit (90%) or, with --sample, at the exit (exit)",
               .repeatable = true},
              {.name = "--no-limit-snapshot",
               .help = "Under a memory limit, do not pause the program for the default snapshot at 90%"},
              {.name = "--sample",
               .value = "BYTES",
               .help = "Record about one block in every BYTES allocated, such as 512KiB"},
              {.name = "--no-lsan", .help = "Disregard what the program tells LeakSanitizer to ignore"}});
  return own;
}

record::Options output_options(const Arguments& arguments) {
  record::Options options = {.output = arguments.text("--output"),
                             .force = arguments.has("--force"),
                             .keeps_arguments = arguments.has("--arguments")};
  options.keep = arguments.size("--keep").value_or(0);
  if (arguments.has("--keep") && options.keep < trace::kLeastKeep)
    throw Error("--keep takes a size of at least {}", format_size(trace::kLeastKeep));
  return options;
}

record::Thresholds only_thresholds(const Arguments& arguments) {
  record::Thresholds thresholds;
  for (const std::string& when : arguments.all("--snapshot")) {
    if (!add_threshold(when, thresholds))
      throw Error("--snapshot takes a size such as 2GB or a share such as 90%, not '{}'; --every takes an interval",
                  when);
  }
  return thresholds;
}

record::Options recording_options(const Arguments& arguments) {
  record::Options options = output_options(arguments);
  options.refcounts = arguments.text("--refcounts");
  options.programs = arguments.all("--process");
  options.waits_for_descendants = arguments.has("--wait");
  options.disregards_lsan = arguments.has("--no-lsan");
  if (constexpr size_t kRoom = sizeof(protocol::Options::refcounts); options.refcounts.size() >= kRoom)
    throw Error("the pattern of --refcounts is longer than {} bytes", kRoom - 1);
  for (const std::string& when : arguments.all("--snapshot")) {
    if (when == "peak") {
      options.snapshot_at_peak = true;
    } else if (when != "exit" && !add_threshold(when, options.thresholds)) {
      options.snapshot_interval = snapshot_interval(when);
    }
  }
  if (options.thresholds.shares.empty() && !arguments.has("--no-limit-snapshot")) {
    options.thresholds.shares.push_back({"90%", 0.9, true});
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
