#include "record/launch/launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstring>

#include "process/proc_files.h"
#include "record/core/executable.h"
#include "record/launch/child.h"
#include "record/launch/signal_relay.h"
#include "record/launch/trace_file.h"
#include "record/recorder.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::record {
namespace {

constexpr int kCannotExecute = 126, kNotFound = 127;

// Or the program's readers would see no end of file, and its writers no broken pipe, until the recorder ends.
void let_go_of(std::initializer_list<int> streams) {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : streams) dup2(nothing.get(), stream);
}

// Likewise for whatever else the program was given. The recorder's own descriptors all close on exec.
void close_inherited_descriptors() {
  for (const int descriptor : process::descriptors_of(getpid())) {
    if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0) close(descriptor);
  }
}

// So that none of the recorder's descriptors takes the place of a closed stream. The program still finds it closed.
void reserve_streams() {
  int spare = 0;
  while ((spare = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && spare <= STDERR_FILENO) continue;
  close(spare);
}

}  // namespace

// Each module and each process takes a descriptor.
void prepare_recorder_process() {
  block_ending_signals();
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void say_what_is_awaited(const std::vector<int>& pids) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> names;
  for (const int pid : std::span(pids).first(std::min(pids.size(), kMostNamed))) {
    names.push_back(fmt::format("{} (pid {})", printable(process::task_name(pid, pid)), pid));
  }
  if (pids.size() > kMostNamed) names.push_back(fmt::format("{} more", pids.size() - kMostNamed));
  spdlog::info("the program has ended; waiting for {}. Ctrl-C ends the wait and keeps the trace.",
               fmt::join(names, ", "));
}

Outcome record_program(const std::vector<std::string>& command, const Options& options) {
  if (const auto reason = why_untraceable(command[0])) throw Error("cannot trace {}: {}", command[0], *reason);
  reserve_streams();
  Entrance entrance = Entrance::open();
  Child child(command, entrance.connection);
  prepare_recorder_process();
  TraceFile file(options.output, command[0], child.pid(), options.force ? IfExists::kReplace : IfExists::kRefuse);
  Recorder recorder(file.take(), std::move(entrance), options);
  const SignalRelay relay(child.pid(), recorder);
  if (const int error = child.start()) {
    return {"", W_EXITCODE(error == ENOENT ? kNotFound : kCannotExecute, 0),
            fmt::format("cannot run {}: {}", command[0], std::strerror(error))};
  }
  file.keep();
  let_go_of({STDIN_FILENO, STDOUT_FILENO});
  close_inherited_descriptors();
  recorder.run(child.pid(), say_what_is_awaited);
  const int wait_status = child.wait();
  recorder.set_wait_status(child.pid(), wait_status);
  std::string failure = recorder.finish();
  if (!recorder.catalog().processes.empty()) return {file.path(), wait_status, std::move(failure)};
  file.discard();
  return {"", wait_status, fmt::format("{} was not traced: it did not load libheapscope.so", command[0])};
}

void record_preloaded(const Options& options) {
  Entrance entrance = {{}, Descriptor(protocol::kInheritedSocket)};
  const char* connection = std::getenv(protocol::kConnectionVariable);
  ucred starter = {};
  socklen_t size = sizeof starter;
  if (connection == nullptr || std::strlen(connection) != sizeof entrance.connection ||
      getsockopt(entrance.socket.get(), SOL_SOCKET, SO_PEERCRED, &starter, &size) != 0) {
    throw Error("this command is for libheapscope.so to run");
  }
  std::memcpy(&entrance.connection, connection, sizeof entrance.connection);
  closefrom(protocol::kInheritedSocket + 1);
  reserve_streams();

  // A service manager signals all of a service's processes at once. The recording ends when the others have.
  prepare_recorder_process();
  TraceFile file(options.output, process::task_name(starter.pid, starter.pid), starter.pid,
                 options.force ? IfExists::kReplace : IfExists::kNumber);
  Recorder recorder(file.take(), std::move(entrance), options);
  file.keep();
  let_go_of({STDIN_FILENO, STDOUT_FILENO});
  recorder.run(starter.pid, [](const std::vector<int>& /*pids*/) { let_go_of({STDERR_FILENO}); });
  if (const std::string failure = recorder.finish(); !failure.empty()) throw Error("{}", failure);
}

}  // namespace heapscope::record
