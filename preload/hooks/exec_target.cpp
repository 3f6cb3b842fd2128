#include "hooks/exec_target.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/executable.h"
#include "system/environment.h"
#include "system/kernel.h"

namespace heapscope::preload {
namespace {

// Negative if there is no such file, or it cannot be read.
long open_program(const char* program, Search search) {
  long file = -1;
  const auto open_if_executable = [&](const char* path) {
    struct stat status;
    if (system_call(SYS_stat, path, &status) != 0 || !S_ISREG(status.st_mode) ||
        system_call(SYS_access, path, X_OK) != 0) {
      return false;
    }
    file = system_call(SYS_open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return true;
  };
  if (search == Search::kNo) {
    open_if_executable(program);
  } else {
    protocol::search_path(program, variable_value(current_environment(), "PATH"), open_if_executable);
  }
  return file;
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

bool is_script(const char* program) {
  const long file = open_program(program, Search::kNo);
  if (file < 0) return false;
  char start[2] = {};
  system_call(SYS_read, file, start, sizeof start);
  system_call(SYS_close, file);
  return start[0] == '#' && start[1] == '!';
}

}  // namespace heapscope::preload
