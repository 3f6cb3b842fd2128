#include "record/launch/launch.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <cstring>

#include "process/proc_files.h"
#include "record/core/executable.h"
#include "record/launch/child.h"
#include "record/launch/own_process.h"
#include "record/launch/recorder_process.h"
#include "record/launch/stand_in.h"
#include "record/launch/trace_file.h"
#include "record/recorder.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::record {
namespace {

constexpr int kCannotExecute = 126, kNotFound = 127;

}  // namespace

std::string process_names(const std::vector<int>& pids) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> names;
  for (const int pid : std::span(pids).first(std::min(pids.size(), kMostNamed))) {
    names.push_back(fmt::format("{} (pid {})", printable(process::task_name(pid, pid)), pid));
  }
  if (pids.size() > kMostNamed) names.push_back(fmt::format("{} more", pids.size() - kMostNamed));
  return fmt::format("{}", fmt::join(names, ", "));
}

bool say_what_is_awaited(const std::vector<int>& pids) {
  spdlog::info("the program has ended; waiting for {}. Ctrl-C ends the wait and keeps the trace.", process_names(pids));
  return false;
}

Outcome record_program(const std::vector<std::string>& command, const Options& options) {
  if (const auto reason = why_untraceable(command[0])) throw Error("cannot trace {}: {}", command[0], *reason);
  reserve_streams();
  Endpoint endpoint = Endpoint::open();
  Child child(command, endpoint.connection, block_every_signal());
  TraceFile file(options.output, command[0], child.pid(), options.force ? IfExists::kReplace : IfExists::kRefuse);
  const RecorderProcess recorder(file.take(), std::move(endpoint), child.pid(), options);
  StandIn stand_in(child.pid());
  const int error = child.start();
  if (error == 0) file.keep();
  let_go_of({STDIN_FILENO, STDOUT_FILENO});
  close_inherited_descriptors();

  const int wait_status = stand_in.await_program();
  recorder.tell_wait_status(wait_status);
  stand_in.await_readable(recorder.channel(), [&] { recorder.request_stop(); });
  RecorderProcess::Report report = recorder.take_report();
  Outcome outcome = {"", wait_status, std::move(report.failure), report.exiting_pid};
  if (error != 0) {
    outcome.wait_status = W_EXITCODE(error == ENOENT ? kNotFound : kCannotExecute, 0);
    outcome.failure = fmt::format("cannot run {}: {}", command[0], std::strerror(error));
  } else if (report.has_trace) {
    outcome.trace = file.path(report.path);
  } else {
    file.discard();
    if (outcome.failure.empty()) outcome.failure = command[0] + " was not traced: it did not load libheapscope.so";
  }
  return outcome;
}

void Outcome::reap_recorder() const {
  if (exiting_recorder != 0) waitpid(exiting_recorder, nullptr, 0);
}

void record_preloaded(const Options& options) {
  Endpoint endpoint = {{}, Descriptor(protocol::kInheritedSocket)};
  const char* connection = std::getenv(protocol::kConnectionVariable);
  ucred starter = {};
  socklen_t size = sizeof starter;
  if (connection == nullptr || std::strlen(connection) != sizeof endpoint.connection ||
      getsockopt(endpoint.socket.get(), SOL_SOCKET, SO_PEERCRED, &starter, &size) != 0) {
    throw Error("this command is for libheapscope.so to run");
  }
  std::memcpy(&endpoint.connection, connection, sizeof endpoint.connection);
  close_descriptors_but({protocol::kInheritedSocket});
  reserve_streams();

  // A service manager signals all of a service's processes at once. The recording ends when the others have.
  prepare_recorder_process();
  TraceFile file(options.output, process::task_name(starter.pid, starter.pid), starter.pid,
                 options.force ? IfExists::kReplace : IfExists::kNumber);
  Recorder recorder(file.take(), std::move(endpoint), options);
  file.keep();
  let_go_of({STDIN_FILENO, STDOUT_FILENO});
  recorder.hold_last_exit();
  recorder.run(starter.pid, [](const std::vector<int>& /*pids*/) {
    let_go_of({STDERR_FILENO});
    return false;
  });
  if (const std::string failure = recorder.finish(); !failure.empty()) throw Error("{}", failure);
}

}  // namespace heapscope::record
