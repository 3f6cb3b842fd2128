#include "record/core/executable.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "common/executable.h"
#include "support/descriptor.h"

namespace heapscope::record {
namespace {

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
  const Descriptor file = open_for_reading(path);
  char start[256] = {};
  const ssize_t length = pread(file.get(), start, sizeof start - 1, 0);
  if (length > 2 && std::memcmp(start, "#!", 2) == 0 && scripts_left > 0) {
    const std::vector<std::string> words = absl::StrSplit(start + 2, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
    if (words.empty()) return std::nullopt;
    return why_not_this_file(words[0], "its interpreter " + words[0], scripts_left - 1);
  }
  if (const auto privilege = why_privileged(path)) {
    return fmt::format("{} {}, so the loader ignores LD_PRELOAD", subject, *privilege);
  }
  const protocol::Obstacle obstacle = protocol::find_obstacle([&](uint64_t offset, void* bytes, size_t size) {
    return pread(file.get(), bytes, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  });
  if (obstacle == protocol::Obstacle::kNone) return std::nullopt;
  if (obstacle == protocol::Obstacle::kStatic) return subject + " is statically linked, so it loads no library";
  if (obstacle == protocol::Obstacle::kOtherProcessor) return subject + " is not an x86-64 program";
  return subject + " is built with a sanitizer, which allows no other tool to hook malloc";
}

}  // namespace

std::optional<std::string> why_untraceable(const std::string& name) {
  constexpr int kNestedScripts = 4;  // as the kernel allows
  std::optional<std::string> reason;
  protocol::search_path(name.c_str(), std::getenv("PATH"), [&](const char* path) {
    struct stat status = {};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0) return false;
    reason = why_not_this_file(path, "it", kNestedScripts);
    return true;
  });
  return reason;
}

}  // namespace heapscope::record
