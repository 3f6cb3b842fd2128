#include "record/core/executable.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstdlib>
#include <cstring>

#include "common/executable.h"
#include "platform/glibc/libraries.h"
#include "platform/native/machine.h"
#include "support/descriptor.h"

namespace heapscope::record {
namespace {

class ReadableFile {
 public:
  explicit ReadableFile(const char* path) : file_(open_for_reading(path)) {}
  long read(uint64_t offset, void* bytes, size_t size) const {
    return pread(file_.get(), bytes, size, static_cast<off_t>(offset));
  }

 private:
  Descriptor file_;
};

std::optional<std::string> why_privileged(const std::string& path) {
  struct stat status = {};
  stat(path.c_str(), &status);
  if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) return "is set-uid";
  if ((status.st_mode & S_ISGID) != 0 && (status.st_mode & S_IXGRP) != 0 && status.st_gid != getgid())
    return "is set-gid";
  if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) return "has file capabilities";
  return std::nullopt;
}

std::optional<std::string> why_not_this_file(const std::string& path, const std::string& subject, int scripts_left) {
  const ReadableFile file(path.c_str());
  protocol::ScriptLine line;
  if (const char* interpreter = protocol::interpreter_of_script(file, line);
      interpreter != nullptr && scripts_left > 0) {
    return why_not_this_file(interpreter, fmt::format("its interpreter {}", interpreter), scripts_left - 1);
  }
  if (const auto privilege = why_privileged(path)) {
    return fmt::format("{} {}, so the loader ignores LD_PRELOAD", subject, *privilege);
  }
  const protocol::Obstacle obstacle = protocol::find_obstacle(file);
  if (obstacle == protocol::Obstacle::kNone) return std::nullopt;
  if (obstacle == protocol::Obstacle::kStatic) return subject + " is statically linked, so it loads no library";
  if (obstacle == protocol::Obstacle::kOtherProcessor) {
    return fmt::format("{} is not an {} program", subject, platform::kProcessorName);
  }
  if (obstacle == protocol::Obstacle::kOtherLibc || obstacle == protocol::Obstacle::kOldGlibc) {
    protocol::DynamicFacts facts(file);
    const std::string_view loader = facts.loader_path != 0 ? facts.text_at(facts.loader_path) : path;
    if (obstacle == protocol::Obstacle::kOldGlibc) {
      return fmt::format("{} uses the loader {}, of a glibc older than {}, which needs heapscope's portable build",
                         subject, loader, protocol::kOldestGlibc.substr(std::strlen("GLIBC_")));
    }
    return fmt::format("{} uses {}a C library other than glibc, with the loader {}", subject,
                       platform::glibc::is_musl(loader) ? "musl, " : "", loader);
  }
  return subject + " is built with a sanitizer, which allows no other tool to hook malloc";
}

}  // namespace

std::optional<std::string> why_untraceable(const std::string& name) {
  std::optional<std::string> reason;
  protocol::search_path(name.c_str(), std::getenv("PATH"), [&](const char* path) {
    struct stat status = {};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0) return false;
    reason = why_not_this_file(path, "it", protocol::kNestedScripts);
    return true;
  });
  return reason;
}

bool is_statically_linked(const std::string& path) {
  return protocol::find_obstacle(ReadableFile(path.c_str())) == protocol::Obstacle::kStatic;
}

}  // namespace heapscope::record
