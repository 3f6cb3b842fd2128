#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>

#include "cli/recording_options.h"
#include "output/closing_lines.h"
#include "protocol/handshake.h"
#include "record/launch/launch.h"
#include "record/launch/signal_thread.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::cli {

Command record_command();

namespace {

int run_record(const Arguments& arguments) {
  if (arguments.program.empty()) throw Error("name the program to run: heapscope record -- PROGRAM ARGS");
  const record::Outcome outcome = record::record_program(arguments.program, recording_options(arguments));
  if (outcome.failure.empty()) {
    std::fputs(output::closing_lines(outcome.trace).c_str(), stderr);
  } else {
    spdlog::error("{}", printable(outcome.failure));
  }
  outcome.reap_recorder();
  // A shell that runs a loop, or make, tells a program that was interrupted from one that chose its status.
  if (WIFSIGNALED(outcome.wait_status)) record::die_by_signal(WTERMSIG(outcome.wait_status));
  const int status = WEXITSTATUS(outcome.wait_status);
  return status == kSuccess && !outcome.failure.empty() ? kFailure : status;
}

int run_serve_preloaded(const Arguments& /*arguments*/) {
  const char* typed = std::getenv("HEAPSCOPE_OPTIONS");
  const std::vector<std::string> words =
      absl::StrSplit(typed != nullptr ? typed : "", absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  try {
    const std::optional<Arguments> arguments = parse_arguments(record_command(), words);
    if (!arguments || !arguments->program.empty()) throw Error("HEAPSCOPE_OPTIONS may hold only options of record");
    record::Options options = recording_options(*arguments);
    if (const char* output = std::getenv(protocol::kOutputVariable)) options.output = output;
    record::record_preloaded(options);
  } catch (const Error& error) {
    throw Error("{}; the program runs untraced", error.what());
  }
  return kSuccess;
}

}  // namespace

Command record_command() {
  return {.name = "record",
          .summary = "Run a program and trace it, with its descendants",
          .example = "heapscope record -o app.heapscope -- ./app --its-option",
          .options = with_recording_options(
              {{.name = "--process",
                .value = "GLOB",
                .help = "Trace only the programs with this name or path; may be repeated",
                .repeatable = true},
               {.name = "--wait", .help = "Wait for descendants that outlive the program, however long they run"}}),
          .run = run_record,
          .takes_program = true};
}

Command serve_preloaded_command() {
  return {.name = "serve-preloaded",
          .summary = "Record the process that preloaded the library",
          .run = run_serve_preloaded,
          .hidden = true};
}

}  // namespace heapscope::cli
