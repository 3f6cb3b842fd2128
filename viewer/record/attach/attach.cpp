#include "record/attach/attach.h"

#include <spdlog/spdlog.h>

#include "process/namespaces.h"
#include "process/proc_files.h"
#include "record/attach/injection.h"
#include "record/core/public_arguments.h"
#include "record/launch/own_process.h"
#include "record/launch/signal_thread.h"
#include "record/launch/trace_file.h"
#include "record/recorder.h"
#include "support/error.h"
#include "support/stop_flag.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::record {
namespace {

// Suspending the recorder would suspend the process with it.
void block_suspension() {
  sigset_t suspension;
  sigemptyset(&suspension);
  sigaddset(&suspension, SIGTSTP);
  pthread_sigmask(SIG_BLOCK, &suspension, nullptr);
}

}  // namespace

Outcome record_running(int pid, const Options& options, std::optional<std::chrono::nanoseconds> duration) {
  constexpr std::chrono::nanoseconds kForever = std::chrono::years(100);
  process::require_process(pid);
  prepare_recorder_process();
  block_suspension();
  Endpoint endpoint;
  process::in_network_of(pid, [&] { endpoint = Endpoint::open(); });
  const protocol::Connection connection = endpoint.connection;
  const std::string name = process::task_name(pid, pid);
  // The name may be the start of a title, which is as private as the arguments are.
  const std::string program = process::executable_of(pid);
  const std::vector<std::string> arguments = public_arguments(
      process::arguments_of(pid), program, [&](const std::string& path) { return exists_for(pid, path); });
  std::string file_name = PublicThreadNames(pid, program, arguments, false).publish(name, true);
  std::replace_if(
      file_name.begin(), file_name.end(), [](unsigned char letter) { return letter <= ' ' || letter == '/'; }, '_');
  TraceFile file(options.output, file_name, pid, options.force ? IfExists::kReplace : IfExists::kRefuse);
  Recorder recorder(file.take(), std::move(endpoint), options);

  StopFlag stop;
  const SignalThread signals([&](const siginfo_t& info) {
    if (info.si_signo == SIGTSTP) std::raise(SIGSTOP);
    if (is_request_to_end(info.si_signo)) stop.set();
  });
  std::string failure;
  std::thread control([&] {
    try {
      // Sampling gives no verdicts, and is for services that must not be paused while a large heap is searched.
      const SearchDepth depth = options.sample_bytes == 0 ? SearchDepth::kAllMemory : SearchDepth::kSmallMappings;
      inject_library(pid, connection, depth, stop.is_set());
      file.keep();
      spdlog::info("tracing {} (pid {}) {}", printable(name), pid,
                   duration ? "for " + format_duration(duration->count()) : "until Ctrl-C");
      stop.wait(std::min(duration.value_or(kForever), kForever));
    } catch (const std::exception& error) {
      failure = error.what();
    }
    recorder.request_stop();
  });
  try {
    recorder.run(pid, say_what_is_awaited);
  } catch (...) {
    stop.set();
    control.join();
    throw;
  }
  stop.set();
  control.join();
  if (!failure.empty()) throw Error("cannot attach to {} (pid {}): {}", name, pid, failure);
  failure = recorder.finish();
  return {file.path(recorder.trace_path()), 0, failure};
}

}  // namespace heapscope::record
