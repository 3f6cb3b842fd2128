#include "hooks/exec.h"

#include <cstdarg>

#include "allocation/table.h"
#include "hooks/child_environment.h"
#include "hooks/exec_target.h"
#include "session/crash.h"
#include "session/session.h"
#include "session/snapshot.h"
#include "transport/recorder_link.h"

// libc's variants of exec call each other directly, so each needs its hook.
namespace heapscope::preload {
namespace {

template <typename Exec>
int traced_exec(const char* path, bool is_tolerant, char* const* environment, Exec exec) {
  ensure_started();
  yield_to_crash();
  const long asked = system_call(SYS_getpid);
  const auto pid = static_cast<protocol::Word>(asked > 0 ? asked : recorder_link.pid());
  emit(protocol::Exec{pid}, path);
  await_end_of_frozen_copy();
  const int result = with_traced_environment(environment, is_tolerant, exec);
  emit(protocol::ExecFailed{pid});
  return result;
}

template <typename Spawn>
int traced_spawn(pid_t* result, const char* path, Search search, char* const* environment, Spawn spawn) {
  ensure_started();
  pid_t own_result = 0;
  pid_t* child = result != nullptr ? result : &own_result;
  const int error = with_traced_environment(environment, tolerates_library(path, search),
                                            [&](char* const* traced) { return spawn(child, traced); });
  if (error == 0) emit(protocol::Exec{static_cast<protocol::Word>(*child)}, path);
  return error;
}

using PidfdSpawn = int(int*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, char* const*,
                       char* const*);
void* pidfd_spawn_originals[2];
void* pidfd_getpid_function;

template <Search kSearch>
int pidfd_spawn_hook(int* result, const char* path, const posix_spawn_file_actions_t* actions,
                     const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment) {
  auto* const spawn = reinterpret_cast<PidfdSpawn*>(pidfd_spawn_originals[static_cast<int>(kSearch)]);
  return traced_spawn(nullptr, path, kSearch, environment, [&](pid_t* child, char* const* traced) {
    const int error = spawn(result, path, actions, attributes, arguments, traced);
    const int saved_errno = errno;
    if (error == 0 && result != nullptr) *child = reinterpret_cast<pid_t (*)(int)>(pidfd_getpid_function)(*result);
    errno = saved_errno;
    return error;
  });
}

void* execveat_original;

int execveat_hook(int folder, const char* path, char* const* arguments, char* const* environment, int flags) {
  auto* const exec = reinterpret_cast<decltype(&execveat_hook)>(execveat_original);
  return traced_exec(path, tolerates_library(folder, path), environment,
                     [&](char* const* traced) { return exec(folder, path, arguments, traced, flags); });
}

// Calls `exec` with the arguments up to their null pointer, and with the rest of the list.
template <typename Exec>
int with_listed_arguments(const char* first, std::va_list list, Exec exec) {
  std::va_list counted;
  va_copy(counted, list);
  size_t count = 1;
  for (const char* each = first; each != nullptr; each = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(list, char*);
  return exec(arguments, list);
}

}  // namespace

HEAPSCOPE_EXPORT int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
  return traced_exec(path, tolerates_library(path, Search::kNo), environment,
                     [&](char* const* traced) { return next.execve(path, arguments, traced); });
}

HEAPSCOPE_EXPORT int execvpe(const char* name, char* const* arguments, char* const* environment) noexcept {
  return traced_exec(name, tolerates_library(name, Search::kInPath), environment,
                     [&](char* const* traced) { return next.execvpe(name, arguments, traced); });
}

HEAPSCOPE_EXPORT int fexecve(int file, char* const* arguments, char* const* environment) noexcept {
  return traced_exec("", tolerates_library(file, ""), environment,
                     [&](char* const* traced) { return next.fexecve(file, arguments, traced); });
}

HEAPSCOPE_EXPORT int execv(const char* path, char* const* arguments) noexcept {
  return execve(path, arguments, environ);
}

HEAPSCOPE_EXPORT int execvp(const char* name, char* const* arguments) noexcept {
  return execvpe(name, arguments, environ);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HEAPSCOPE_LISTED_EXEC(name, call)                                                               \
  HEAPSCOPE_EXPORT int name(const char* path, const char* first, ...) noexcept {                        \
    std::va_list list;                                                                                  \
    va_start(list, first);                                                                              \
    const int result = with_listed_arguments(                                                           \
        first, list, [&](char* const* arguments, [[maybe_unused]] std::va_list rest) { return call; }); \
    va_end(list);                                                                                       \
    return result;                                                                                      \
  }

HEAPSCOPE_LISTED_EXEC(execl, execv(path, arguments))
HEAPSCOPE_LISTED_EXEC(execlp, execvp(path, arguments))
HEAPSCOPE_LISTED_EXEC(execle, execve(path, arguments, va_arg(rest, char* const*)))

HEAPSCOPE_EXPORT int posix_spawn(pid_t* result, const char* path, const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, char* const* arguments,
                                 char* const* environment) {
  return traced_spawn(result, path, Search::kNo, environment, [&](pid_t* child, char* const* traced) {
    return next.posix_spawn(child, path, actions, attributes, arguments, traced);
  });
}

HEAPSCOPE_EXPORT int posix_spawnp(pid_t* result, const char* name, const posix_spawn_file_actions_t* actions,
                                  const posix_spawnattr_t* attributes, char* const* arguments,
                                  char* const* environment) {
  return traced_spawn(result, name, Search::kInPath, environment, [&](pid_t* child, char* const* traced) {
    return next.posix_spawnp(child, name, actions, attributes, arguments, traced);
  });
}

void hook_newer_spawns() {
  const Image libc(Image::libc());
  pidfd_getpid_function = libc.address_of("pidfd_getpid");
  const Redirection redirections[] = {
      {"execveat", reinterpret_cast<const void*>(execveat_hook), &execveat_original},
      {"pidfd_spawn", reinterpret_cast<const void*>(pidfd_spawn_hook<Search::kNo>), &pidfd_spawn_originals[0]},
      {"pidfd_spawnp", reinterpret_cast<const void*>(pidfd_spawn_hook<Search::kInPath>), &pidfd_spawn_originals[1]}};
  redirect(libc, redirections);
}

}  // namespace heapscope::preload
