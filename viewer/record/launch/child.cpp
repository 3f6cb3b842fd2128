#include "record/launch/child.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "common/preloading.h"
#include "record/launch/own_process.h"
#include "support/error.h"

namespace heapscope::record {
namespace {

void prepend_variable(const char* name, std::string_view first) {
  const char* rest = std::getenv(name);
  setenv(name, (rest != nullptr && *rest != '\0' ? fmt::format("{}:{}", first, rest) : std::string(first)).c_str(), 1);
}

void set_traced_environment(const std::string& library, const protocol::Connection& connection) {
  const auto [entry, folder] = protocol::preloading_of(library);
  if (!folder.empty()) prepend_variable(protocol::kLibraryPathVariable, folder);
  prepend_variable(protocol::kPreloadVariable, entry);
  // GLib before 2.76 would cut its objects from larger blocks. It reads this before any library could set it.
  const char* slice_options = std::getenv("G_SLICE");
  if (slice_options == nullptr || std::string_view(slice_options) != "all")
    prepend_variable("G_SLICE", "always-malloc");
  // systemd names the process that its sockets and its watchdog are meant for, and has started `record` in its place.
  for (const char* name : {"LISTEN_PID", "WATCHDOG_PID"}) {
    const char* pid = std::getenv(name);
    if (pid != nullptr && pid == std::to_string(getppid())) setenv(name, std::to_string(getpid()).c_str(), 1);
  }
  setenv(protocol::kConnectionVariable,
         std::string(reinterpret_cast<const char*>(&connection), sizeof connection).c_str(), 1);
}

[[noreturn]] void await_start(const Descriptor& channel, const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  char go = 0;
  if (read(channel.get(), &go, 1) == 1) {
    execvp(arguments[0], arguments.data());
    const int error = errno;
    send(channel.get(), &error, sizeof error, MSG_NOSIGNAL);
  }
  _exit(127);
}

}  // namespace

std::string library_path() {
  std::string path = (std::filesystem::read_symlink("/proc/self/exe").parent_path() / HEAPSCOPE_LIBRARY_FROM_PROGRAM)
                         .lexically_normal();
  if (access(path.c_str(), R_OK) != 0) throw Error("cannot read {}: {}", path, errno_text());
  if (path.find(':') != std::string::npos) throw Error("the loader cannot preload {}: its path has a colon", path);
  return path;
}

Child::Child(const std::vector<std::string>& command, const protocol::Connection& connection,
             const sigset_t& users_mask) {
  const std::string library = library_path();
  Descriptor childs_end;
  std::tie(channel_, childs_end) = open_channel();
  pid_ = fork_or_throw();
  if (pid_ == 0) {
    channel_ = {};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_traced_environment(library, connection);
    sigprocmask(SIG_SETMASK, &users_mask, nullptr);
    await_start(childs_end, command);
  }
  std::signal(SIGCHLD, SIG_DFL);  // were it ignored, the child's status would be lost
}

int Child::start() {
  int error = 0;
  send(channel_.get(), "", 1, MSG_NOSIGNAL);
  return read(channel_.get(), &error, sizeof error) == sizeof error ? error : 0;
}

}  // namespace heapscope::record
