#include "record/launch/executable.h"

#include <absl/strings/str_split.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "support/descriptor.h"

namespace heapscope::record {
namespace {

template <typename T>
bool read_at(const Descriptor& file, uint64_t offset, T& value) {
  return pread(file.get(), &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
}

// Of the programs without an interpreter, only the loader itself has a library's name.
bool is_static(const Descriptor& file, const Elf64_Ehdr& header) {
  Elf64_Phdr segment, dynamic = {};
  for (int i = 0; i < header.e_phnum && read_at(file, header.e_phoff + i * sizeof segment, segment); ++i) {
    if (segment.p_type == PT_INTERP) return false;
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
  }
  Elf64_Dyn entry;
  for (uint64_t at = 0; at < dynamic.p_filesz && read_at(file, dynamic.p_offset + at, entry); at += sizeof entry) {
    if (entry.d_tag == DT_SONAME) return false;
  }
  return true;
}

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
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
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
  Elf64_Ehdr header;
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
    return subject + " is not an x86-64 program";
  if (is_static(file, header)) return subject + " is statically linked, so it loads no library";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_executable(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* search_path = std::getenv("PATH");
  const std::vector<std::string> folders = absl::StrSplit(search_path != nullptr ? search_path : "/bin:/usr/bin", ':');
  for (const std::string& folder : folders) {
    const std::string path = (folder.empty() ? "." : folder) + "/" + name;
    struct stat status = {};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::optional<std::string> why_untraceable(const std::string& name) {
  constexpr int kNestedScripts = 4;  // as the kernel allows
  const auto path = find_executable(name);
  return path ? why_not_this_file(*path, "it", kNestedScripts) : std::nullopt;
}

}  // namespace heapscope::record
