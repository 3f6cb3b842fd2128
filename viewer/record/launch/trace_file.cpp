#include "record/launch/trace_file.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "support/error.h"
#include "support/text.h"

namespace heapscope::record {

TraceFile::TraceFile(const std::string& pattern, const std::string& program, int pid, IfExists if_exists)
    : path_(pattern.empty() ? fmt::format("{}.{}.heapscope", base_name(program), pid)
                            : absl::StrReplaceAll(pattern, {{"%p", std::to_string(pid)}})) {
  if (create(path_)) return;
  const std::filesystem::path taken = path_;
  if (std::error_code dangling; std::filesystem::exists(taken, dangling) && !std::filesystem::is_regular_file(taken)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
    if (!file_) throw Error("cannot write {}: {}", path_, errno_text());
    return;
  }
  if (if_exists == IfExists::kRefuse)
    throw Error("{} exists; choose another name with -o, or replace it with --force", path_);
  for (int number = 1;; ++number) {
    const std::string numbered =
        taken.parent_path() / fmt::format("{}.{}{}", taken.stem().string(), number, taken.extension().string());
    if (create(numbered)) break;
  }
  if (if_exists == IfExists::kNumber) path_ = created_;
}

// Returns false if the name is taken.
bool TraceFile::create(const std::string& path) {
  file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file_ && errno != EEXIST) throw Error("cannot write {}: {}", path_, errno_text());
  if (file_) created_ = path;
  return static_cast<bool>(file_);
}

TraceFile::~TraceFile() {
  if (!is_kept_) discard();
}

std::string TraceFile::path(const std::string& current) const {
  std::error_code gone;
  const bool was_moved =
      std::filesystem::is_regular_file(current, gone) && !std::filesystem::equivalent(current, path_, gone);
  return was_moved ? current : path_;
}

void TraceFile::keep() {
  is_kept_ = true;
  if (created_.empty() || created_ == path_) return;
  if (rename(created_.c_str(), path_.c_str()) != 0) path_ = created_;
  created_ = path_;
}

void TraceFile::discard() {
  if (!created_.empty()) unlink(created_.c_str());
}

}  // namespace heapscope::record
