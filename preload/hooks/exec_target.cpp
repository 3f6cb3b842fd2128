#include "hooks/exec_target.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "protocol/executable.h"
#include "system/environment.h"
#include "system/kernel.h"

namespace heapscope::preload {
namespace {

long open_if_executable(const char* path) {
  if (system_call(SYS_access, path, X_OK) != 0) return -1;
  return system_call(SYS_open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

long open_program(const char* program, Search search) {
  if (search == Search::kNo || std::strchr(program, '/') != nullptr) return open_if_executable(program);
  char path[512];
  for (const char* folder = variable_value(current_environment(), "PATH"); folder != nullptr;) {
    const size_t length = std::strcspn(folder, ":");
    if (length + std::strlen(program) + 2 <= sizeof path) {
      char* end = std::copy_n(folder, length, path);
      if (length != 0) *end++ = '/';
      stpcpy(end, program);
      if (const long file = open_if_executable(path); file >= 0) return file;
    }
    folder = folder[length] == ':' ? folder + length + 1 : nullptr;
  }
  return -1;
}

}  // namespace

bool tolerates_library(const char* program, Search search) {
  const long file = open_program(program, search);
  if (file < 0) return true;
  const protocol::Obstacle obstacle = protocol::find_obstacle([&](uint64_t offset, void* bytes, size_t size) {
    return system_call(SYS_pread64, file, bytes, size, offset) == static_cast<long>(size);
  });
  system_call(SYS_close, file);
  return obstacle <= protocol::Obstacle::kStatic;
}

}  // namespace heapscope::preload
