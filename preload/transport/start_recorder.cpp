#include "transport/start_recorder.h"

#include <alloca.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>
#include <initializer_list>

#include "system/environment.h"
#include "system/kernel.h"
#include "system/linker.h"

namespace heapscope::preload {
namespace {

void complain(std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) system_call(SYS_write, 2, part.data(), part.size());
}

// The library's path may be a link, or relative.
void find_program(char (&path)[PATH_MAX + sizeof HEAPSCOPE_PROGRAM_FROM_LIBRARY]) {
  system_call(SYS_close, protocol::kInheritedSocket + 1);
  const long library = system_call(SYS_openat, AT_FDCWD, Image::own()->l_name, O_PATH | O_CLOEXEC);
  char link[] = "/proc/self/fd/0";
  link[sizeof link - 2] += static_cast<char>(library);  // the lowest free descriptor is below 10
  const long length = system_call(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX);
  auto* slash = static_cast<char*>(memrchr(path, '/', length > 0 ? length : 0));
  std::memcpy(slash != nullptr ? slash + 1 : path, HEAPSCOPE_PROGRAM_FROM_LIBRARY,
              sizeof HEAPSCOPE_PROGRAM_FROM_LIBRARY);
}

[[noreturn]] void become_recorder(long socket, char* connection_variable, char** environment) {
  system_call(SYS_setsid);
  if (socket != protocol::kInheritedSocket) {
    system_call(SYS_dup3, socket, protocol::kInheritedSocket, 0);
    system_call(SYS_close, socket);
  }

  size_t count = 0;
  while (environment[count] != nullptr) ++count;
  auto** own_environment = static_cast<char**>(alloca((count + 2) * sizeof(char*)));
  char** end = own_environment;
  for (char** entry = environment; *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, "LD_", 3) != 0) *end++ = *entry;
  }
  *end++ = connection_variable;
  *end = nullptr;

  char path[PATH_MAX + sizeof HEAPSCOPE_PROGRAM_FROM_LIBRARY];
  find_program(path);
  const char* arguments[] = {"heapscope", "serve-preloaded", nullptr};
  system_call(SYS_execve, path, arguments, own_environment);
  complain({"heapscope: cannot start the recorder ", path, "; the program runs untraced\n"});
  for (;;) system_call(SYS_exit_group, 127);
}

// Whether the program's orphaned descendants become its own children.
bool adopts_orphans() {
  int is_subreaper = 0;
  system_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return is_subreaper != 0 || system_call(SYS_getpid) == 1;
}

// An adopted recorder would be a child that the program waits for in vain. `wait` does not see this process, whose end
// raises no signal; exec would change that, so it stays as the recorder's parent and does nothing else.
void stay_parent_of_recorder(long recorder) {
  const uint64_t every_signal = UINT64_MAX;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &every_signal, 0, sizeof every_signal);
  system_call(SYS_setsid);
  if (system_call(SYS_close_range, 0, UINT32_MAX, 0) != 0) {  // before Linux 5.9
    constexpr long kDescriptorsToTry = 1 << 16;
    for (long descriptor = 0; descriptor < kDescriptorsToTry; ++descriptor) system_call(SYS_close, descriptor);
  }
  system_call(SYS_wait4, recorder, 0, 0, 0);
}

}  // namespace

bool start_recorder(const protocol::Connection& connection, char* connection_variable, char** environment) {
  const long socket = system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET, 0);
  sockaddr_un address;
  const socklen_t address_size = connection.fill_address(address);
  const bool needs_hidden_parent = adopts_orphans();
  long child = -1;
  if (system_call(SYS_bind, socket, &address, address_size) == 0 && system_call(SYS_listen, socket, SOMAXCONN) == 0) {
    child = system_call(SYS_clone, 0, 0, 0, 0, 0);  // a fork whose end raises no SIGCHLD
  }
  if (child == 0) {
    const long recorder = system_call(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (recorder == 0) become_recorder(socket, connection_variable, environment);
    if (recorder > 0 && needs_hidden_parent) stay_parent_of_recorder(recorder);
    system_call(SYS_exit_group, 0);
  }
  system_call(SYS_close, socket);
  if (child < 0) complain({"heapscope: cannot start the recorder; the program runs untraced\n"});
  return child > 0 && (needs_hidden_parent || system_call(SYS_wait4, child, 0, __WALL, 0) == child);
}

}  // namespace heapscope::preload
