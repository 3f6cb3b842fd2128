#include "hooks/exec_target.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>

#include "common/executable.h"
#include "system/environment.h"
#include "system/kernel.h"
#include "system/linker.h"

namespace heapscope::preload {
namespace {

bool is_executable_file(int folder, const char* path) {
  struct stat status;
  return system_call(SYS_newfstatat, folder, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
         system_call(SYS_faccessat, folder, path, X_OK) == 0;
}

// Reads as empty unless it is an executable file that can be read.
class ProgramFile {
 public:
  explicit ProgramFile(const char* path, int folder = AT_FDCWD) {
    constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    if (is_executable_file(folder, path)) file_ = system_call(SYS_openat, folder, path, kFlags);
  }
  ~ProgramFile() {
    if (file_ >= 0) system_call(SYS_close, file_);
  }
  ProgramFile(const ProgramFile&) = delete;

  long read(uint64_t offset, void* bytes, size_t size) const {
    return file_ >= 0 ? system_call(SYS_pread64, file_, bytes, size, offset) : 0;
  }

 private:
  long file_ = -1;
};

bool has_no_obstacle(const ProgramFile& file, int scripts_left = protocol::kNestedScripts) {
  protocol::ScriptLine line;
  if (const char* interpreter = protocol::interpreter_of_script(file, line)) {
    return scripts_left == 0 || has_no_obstacle(ProgramFile(interpreter), scripts_left - 1);
  }
  return protocol::find_obstacle(file) <= protocol::Obstacle::kStatic;
}

// The loader would complain of a library that it cannot open, as after chroot or a change of user.
bool is_library_in_reach() {
  const long result = system_call(SYS_faccessat, AT_FDCWD, Image::own()->l_name, R_OK);
  return result != -ENOENT && result != -EACCES;
}

}  // namespace

bool tolerates_library(const char* program, Search search) {
  if (search == Search::kNo) return tolerates_library(AT_FDCWD, program);
  bool is_tolerant = true;
  protocol::search_path(program, variable_value(current_environment(), "PATH"), [&](const char* path) {
    if (!is_executable_file(AT_FDCWD, path)) return false;
    is_tolerant = tolerates_library(AT_FDCWD, path);
    return true;
  });
  return is_tolerant;
}

bool tolerates_library(int descriptor, const char* path) {
  // The file is opened anew, since a descriptor that exec accepts need not be readable.
  char link[32] = "/proc/self/fd/";
  std::to_chars(link + std::strlen(link), std::end(link) - 1, descriptor);
  return is_library_in_reach() &&
         has_no_obstacle(ProgramFile(path == nullptr || *path != '\0' ? path : link, descriptor));
}

bool is_script(const char* program) {
  protocol::ScriptLine line;
  return protocol::interpreter_of_script(ProgramFile(program), line) != nullptr;
}

}  // namespace heapscope::preload
